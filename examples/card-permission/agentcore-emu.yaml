runtimes:
  weather:
    protocol: A2A
    command: [node, agent.js]

principals:
  invoke_only:
    accessKeyId: invoke-only
    secretAccessKey: secret
    policy:
      Statement:
        Effect: Allow
        Action: bedrock-agentcore:InvokeAgentRuntime
        Resource: arn:aws:bedrock-agentcore:*:*:runtime/weather-*
  invoke_and_discover:
    accessKeyId: invoke-and-discover
    secretAccessKey: secret
    policy:
      Statement:
        Effect: Allow
        Action: [bedrock-agentcore:InvokeAgentRuntime, bedrock-agentcore:GetAgentCard]
        Resource: arn:aws:bedrock-agentcore:*:*:runtime/weather-*
