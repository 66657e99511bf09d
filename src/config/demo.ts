import { dirname } from "node:path";
import { assetPath } from "../assets.js";
import type { ProtocolName } from "../platform/contract.js";
import type { RuntimeSettings } from "./schema/runtime.js";

export function demoRuntimes(): Record<string, RuntimeSettings> {
  const agent = assetPath("demo-agent.js");
  const demo = (protocol: ProtocolName, description: string): RuntimeSettings => ({
    protocol,
    description,
    command: [process.execPath, agent, protocol],
    cwd: dirname(agent),
  });
  return {
    demo: demo("HTTP", "Echoes a call, with the headers that reached it."),
    demo_jwt: {
      ...demo("HTTP", "The same, behind bearer tokens from the built-in issuer."),
      customJWTAuthorizer: { allowedClients: ["demo-client"] },
    },
    demo_mcp: demo("MCP", "An MCP server with two tools."),
    demo_a2a: demo("A2A", "An A2A agent that echoes a message."),
    demo_agui: demo("AGUI", "An AG-UI agent that streams a reply."),
  };
}
