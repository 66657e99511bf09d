import { randomUUID } from "node:crypto";
import { isObject } from "../json.js";
import { type DemoCall, echo, type Reply, rpcError, rpcResult } from "./reply.js";

/** One card for clients of both 1.0 and 0.3. */
export function agentCard(url: string | undefined) {
  const description = "Echoes a message.";
  return {
    name: "demo_a2a",
    description,
    version: "1.0.0",
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    url,
    protocolVersion: "0.3.0",
    preferredTransport: "JSONRPC",
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "echo", name: "Echo", description, tags: ["demo"] }],
  };
}

/** Tells the version from the method's name, since the platform drops `A2A-Version`. */
export function a2a({ payload, number }: DemoCall): Reply {
  const { message } = isObject(payload.params) ? payload.params : {};
  const { parts, contextId = randomUUID() } = isObject(message) ? message : {};
  const text = echo([parts].flat().find(isObject)?.text, number);
  const ids = { messageId: randomUUID(), contextId };
  const current = rpcResult(payload, { message: { ...ids, role: "ROLE_AGENT", parts: [{ text }] } });
  const legacy = rpcResult(payload, { ...ids, kind: "message", role: "agent", parts: [{ kind: "text", text }] });

  switch (payload.method) {
    case "SendMessage":
      return { json: current };
    case "SendStreamingMessage":
      return { events: [current] };
    case "message/send":
      return { json: legacy };
    case "message/stream":
      return { events: [legacy] };
    default:
      return { json: rpcError(payload, -32004, "The demo only sends and streams messages.") };
  }
}
