import type { JsonObject } from "../json.js";
import { MCP_SESSION_HEADER, SESSION_HEADER, USER_ID_HEADER } from "../platform/contract.js";
import { PlatformError } from "../platform/errors.js";
import { LIMITS } from "../platform/limits.js";
import { ownError } from "../platform/messages.js";
import { QUIRKS } from "../quirks/catalogue.js";
import type { Call } from "./call.js";
import type { RuntimeOperation, RuntimeRoute } from "./routes.js";

type Length = [header: string, member: string, min: number, max: number];

const SESSION: Length = [SESSION_HEADER, "runtimeSessionId", 33, 256];
const USER: Length = [USER_ID_HEADER, "runtimeUserId", 1, 1024];

const withBody = (maxTraceId: number): Length[] => [
  SESSION,
  ["content-type", "contentType", 1, 256],
  ["accept", "accept", 1, 256],
  ["x-amzn-trace-id", "traceId", 0, maxTraceId],
  ["traceparent", "traceParent", 0, maxTraceId],
  ["tracestate", "traceState", 0, 512],
  ["baggage", "baggage", 0, 8192],
];

/** From the API model. */
const HEADER_LENGTHS: Partial<Record<RuntimeOperation, Length[]>> = {
  InvokeAgentRuntime: [
    ...withBody(128),
    USER,
    [MCP_SESSION_HEADER, "mcpSessionId", 1, 1024],
    ["mcp-protocol-version", "mcpProtocolVersion", 1, 1024],
    ["mcp-method", "mcpMethod", 1, 1024],
    ["mcp-name", "mcpName", 1, 1024],
  ],
  InvokeAgentRuntimeCommand: withBody(1024),
  InvokeAgentRuntimeWithWebSocketStream: [SESSION, USER],
};

/** The platform's wording is known for a session id that is too short. The others follow its pattern. */
export function constraintViolation(member: string, constraint: string): PlatformError {
  const message = `1 validation error detected: Value at '${member}' failed to satisfy constraint: Member must ${constraint}`;
  return new PlatformError("Validation", message);
}

export function checkLength(member: string, { length }: string, min: number, max: number): void {
  if (length < min) throw constraintViolation(member, `have length greater than or equal to ${min}`);
  if (length > max) throw constraintViolation(member, `have length less than or equal to ${max}`);
}

export function checkRange(member: string, value: unknown, min: number, max: number): number {
  if (typeof value !== "number" || !Number.isInteger(value) || value < min) {
    throw constraintViolation(member, `have value greater than or equal to ${min}`);
  }
  if (value > max) throw constraintViolation(member, `have value less than or equal to ${max}`);
  return value;
}

export function validateHeaders({ headers, runtime }: Call, operation: RuntimeOperation): void {
  for (const [header, member, min, max] of HEADER_LENGTHS[operation] ?? [SESSION]) {
    const value = headers[header];
    if (typeof value === "string") checkLength(member, value, min, max);
  }
  for (const name of runtime?.requestHeaderAllowlist ?? []) {
    const value = headers[name.toLowerCase()];
    if (typeof value === "string" && value.length > LIMITS.allowlistedValueBytes) {
      throw ownError("Validation", {
        message: `the value of ${name} is over the platform's limit of ${LIMITS.allowlistedValueBytes} bytes.`,
        fix: "Carry the value in the payload.",
        finding: "limit-exceeded",
      });
    }
  }
}

/** AWS takes an ARN, or a full id with `accountId`. A bare name is the emulator's convenience. */
export function validateLabel(call: Call, { label, query }: RuntimeRoute): void {
  if (label.startsWith("arn:")) return;
  const { runtime } = call;
  const hasAccount = query.has("accountId");
  if (hasAccount && label !== runtime?.name) return;

  const message = `The runtime was called by its ${label === runtime?.name ? "name" : "id, without accountId"}, which AWS refuses.`;
  const fix = runtime ? `Call it as ${runtime.arn}` : QUIRKS["id-needs-account"].fix;
  if (!(runtime ?? call.context.config()).quirks["id-needs-account"]) {
    if (runtime) call.report({ id: "short-runtime-label", message, fix });
    return;
  }
  const explanation = { message, fix, finding: "short-runtime-label" } as const;
  if (hasAccount) throw ownError("ResourceNotFound", explanation);
  const refusal = "accountID is required when agentRuntimeArn is provided as agentId instead of agentRuntimeArn";
  throw new PlatformError("Validation", refusal, { explanation });
}

/** The body of an operation that takes JSON. It may be left out. */
export function jsonBody({ body }: Call): JsonObject {
  const json = body.bytes === 0 ? {} : body.json();
  if (json) return json;
  throw ownError("Validation", { message: "the body is not a JSON object of at most 1 MB.", fix: "Send one." });
}
