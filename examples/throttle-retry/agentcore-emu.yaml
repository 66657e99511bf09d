runtimes:
  orders:
    command: [node, agent.js]
