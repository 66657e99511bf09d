runtimes:
  chat:
    command: [node, agent.js]
