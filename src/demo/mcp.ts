import { isObject, type JsonObject } from "../json.js";
import { type DemoCall, type Reply, rpcError, rpcResult } from "./reply.js";

const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26"];
const NUMBER = { type: "number" };
const TOOLS = [
  {
    name: "add",
    description: "Adds two numbers.",
    inputSchema: { type: "object", properties: { a: NUMBER, b: NUMBER }, required: ["a", "b"] },
  },
  { name: "headers", description: "Shows the headers that reached the server.", inputSchema: { type: "object" } },
];

/** A stateless server. */
export function mcp({ payload, headers }: DemoCall): Reply {
  if (payload.method !== undefined && payload.id === undefined) return { status: 202 };
  const params: JsonObject = isObject(payload.params) ? payload.params : {};
  const result = (value: object) => ({ json: rpcResult(payload, value) });
  const text = (value: unknown) => result({ content: [{ type: "text", text: JSON.stringify(value) }] });

  switch (payload.method) {
    case "initialize":
      return result({
        protocolVersion: VERSIONS.find((version) => version === params.protocolVersion) ?? VERSIONS[0],
        capabilities: { tools: {} },
        serverInfo: { name: "demo_mcp", version: "1.0.0" },
      });
    case "ping":
      return result({});
    case "tools/list":
      return result({ tools: TOOLS });
    case "tools/call": {
      const { a, b } = isObject(params.arguments) ? params.arguments : {};
      if (params.name === "headers") return text(headers);
      if (params.name === "add" && typeof a === "number" && typeof b === "number") return text(a + b);
      return { json: rpcError(payload, -32602, "Call headers, or add with the numbers a and b.") };
    }
    default:
      return { json: rpcError(payload, -32601, "Method not found") };
  }
}
