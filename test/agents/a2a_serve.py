"""The AgentCore SDK's own A2A server, on a2a-sdk 1.x."""

from a2a_echo import Echo
from bedrock_agentcore.runtime import serve_a2a

serve_a2a(Echo())
