import type { IncomingHttpHeaders } from "node:http";

/** On every answer to a request that has an `Origin`. The agent never sees that header, so its own policy is moot. */
export const CORS_HEADERS = {
  "access-control-allow-origin": "*",
  "access-control-expose-headers":
    "smithy-protocol,baggage,WWW-Authenticate,Date,Mcp-Session-Id,X-Amzn-Trace-Id,X-Amzn-Bedrock-AgentCore-Runtime-Session-Id,Mcp-Protocol-Version,tracestate,x-amzn-ErrorMessage,traceparent,x-amzn-RequestId,x-amzn-ErrorType",
};

/** The platform allows whatever a preflight asks for. */
export function preflightHeaders(asked: IncomingHttpHeaders): Record<string, string> {
  const { "access-control-request-method": method, "access-control-request-headers": headers } = asked;
  return {
    ...(method && { "access-control-allow-methods": method }),
    ...(headers && { "access-control-allow-headers": headers }),
    "access-control-max-age": "172800",
  };
}
