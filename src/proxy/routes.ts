import { unescape as percentDecode } from "node:querystring";
import { DEFAULT_ENDPOINT } from "../platform/contract.js";

/** Each is also the name of its IAM action. */
export type RuntimeOperation =
  | "InvokeAgentRuntime"
  | "GetAgentCard"
  | "GetRuntimeProtectedResourceMetadata"
  | "StopRuntimeSession"
  | "InvokeAgentRuntimeCommand"
  | "InvokeAgentRuntimeWithWebSocketStream"
  /** Not an operation on AWS: the GET and DELETE that MCP clients send to the invocation URL. */
  | "McpTransportRequest";

export interface RuntimeRoute {
  operation: RuntimeOperation;
  /** An ARN, an id or a name. */
  label: string;
  /** The label as the caller wrote it. */
  rawLabel: string;
  /** What follows the label, less any trailing slash. */
  rest: string;
  qualifier: string;
  query: URLSearchParams;
}

const OPERATIONS = new Map<string, RuntimeOperation>([
  ["POST invocations", "InvokeAgentRuntime"],
  ["GET invocations", "McpTransportRequest"],
  ["DELETE invocations", "McpTransportRequest"],
  ["GET invocations/.well-known/agent-card.json", "GetAgentCard"],
  ["GET invocations/.well-known/agent.json", "GetAgentCard"],
  ["GET invocations/.well-known/oauth-protected-resource", "GetRuntimeProtectedResourceMetadata"],
  ["POST stopruntimesession", "StopRuntimeSession"],
  ["POST commands", "InvokeAgentRuntimeCommand"],
  ["GET ws", "InvokeAgentRuntimeWithWebSocketStream"],
]);

/** An ARN that is not encoded brings one slash of its own. */
const RUNTIME_PATH = /^\/runtimes\/(arn(?::|%3[Aa])[^/]*runtime\/[^/]+|[^/]+)\/(.*)$/;

export function splitTarget(target: string): { path: string; query: URLSearchParams } {
  const mark = target.indexOf("?");
  if (mark < 0) return { path: target, query: new URLSearchParams() };
  return { path: target.slice(0, mark), query: new URLSearchParams(target.slice(mark + 1)) };
}

export function matchRuntimeRoute(method: string, target: string): RuntimeRoute | undefined {
  const { path, query } = splitTarget(target);
  const [, rawLabel, rest] = RUNTIME_PATH.exec(path.endsWith("/") ? path.slice(0, -1) : path) ?? [];
  const operation = OPERATIONS.get(`${method} ${rest}`);
  if (!operation || !rawLabel || !rest) return undefined;
  // Unlike `decodeURIComponent`, this leaves a broken escape as it is, and such a label then names no runtime.
  const label = percentDecode(rawLabel);
  return { operation, label, rawLabel, rest, qualifier: query.get("qualifier") ?? DEFAULT_ENDPOINT, query };
}
