import { isObject, type JsonObject } from "../json.js";
import type { Diagnosis } from "../quirks/finding-catalogue.js";

/** For the first request of a session. From 2026-07-28 on, MCP clients do not send a session id back by themselves. */
export function diagnoseStrandedState(request: JsonObject | undefined): Diagnosis | undefined {
  if (!isObject(request?.params) || request.params.requestState === undefined) return undefined;
  return {
    id: "session-per-call",
    severity: "warning",
    message: "A call brought a requestState to a new sandbox, which is not the one that issued it and may refuse it.",
    fix: "Send the same X-Amzn-Bedrock-AgentCore-Runtime-Session-Id with every request of the client.",
    key: "requestState",
  };
}
