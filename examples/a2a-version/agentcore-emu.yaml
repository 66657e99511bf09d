runtimes:
  broken:
    protocol: A2A
    command: [python, agent.py]
    customJWTAuthorizer: { allowedClients: [tests] }
  fixed:
    protocol: A2A
    command: [python, agent.py]
    customJWTAuthorizer: { allowedClients: [tests] }
    requestHeaderAllowlist: [A2A-Version]
