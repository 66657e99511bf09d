runtimes:
  specialist:
    protocol: A2A
    build: &image
      context: .
      args: { BASE_IMAGE: "node:22-slim" }
    environmentVariables: { AGENT: specialist }
    requestHeaderAllowlist: [A2A-Version]
  orchestrator:
    build: *image
    executionRole: delegator
    environmentVariables: &orchestrator
      AGENT: orchestrator
      SPECIALIST_URL: ${runtimes.specialist.url}
  # The same agent, with a role that has lost InvokeAgentRuntime.
  demoted:
    build: *image
    executionRole: card_reader
    environmentVariables: *orchestrator

roles:
  delegator:
    policy:
      Statement:
        Effect: Allow
        Action: [bedrock-agentcore:GetAgentCard, bedrock-agentcore:InvokeAgentRuntime]
        Resource: arn:aws:bedrock-agentcore:*:*:runtime/specialist-*
  card_reader:
    policy:
      Statement:
        Effect: Allow
        Action: bedrock-agentcore:GetAgentCard
        Resource: arn:aws:bedrock-agentcore:*:*:runtime/specialist-*
