runtimes:
  notes:
    command: [node, agent.js]
    sessionStorage: /mnt/notes
