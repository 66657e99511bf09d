import type { ProtocolName } from "../platform/contract.js";

const PAYLOADS: Record<ProtocolName, unknown> = {
  HTTP: { prompt: "Hello" },
  MCP: { jsonrpc: "2.0", id: 1, method: "tools/list" },
  A2A: {
    jsonrpc: "2.0",
    id: 1,
    method: "message/send",
    params: { message: { kind: "message", messageId: "1", role: "user", parts: [{ kind: "text", text: "Hello" }] } },
  },
  AGUI: {
    threadId: "1",
    runId: "1",
    messages: [{ id: "1", role: "user", content: "Hello" }],
    state: {},
    tools: [],
    context: [],
    forwardedProps: {},
  },
};
const ACCEPT: Partial<Record<ProtocolName, string>> = {
  MCP: "application/json, text/event-stream",
  AGUI: "text/event-stream",
};

/** A first call that a stock agent of the protocol answers. */
export function starterCall(protocol: ProtocolName): { headers: Record<string, string>; payload: string } {
  const accept = ACCEPT[protocol];
  return {
    headers: { "content-type": "application/json", ...(accept && { accept }) },
    payload: JSON.stringify(PAYLOADS[protocol]),
  };
}
