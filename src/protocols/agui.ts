import type { ErrorKind } from "../platform/errors.js";
import { http } from "./http.js";
import type { Protocol } from "./protocol.js";

type Row = [status: number, code: string, stockMessage: string];

const OTHER: Row = [500, "INTERNAL_ERROR", "An internal error occurred while processing the request"];
const ERRORS: Partial<Record<ErrorKind, Row>> = {
  Unauthorized: [401, "UNAUTHORIZED", "Authentication required"],
  AccessDenied: [403, "ACCESS_DENIED", "Insufficient permissions for requested operation"],
  Validation: [400, "VALIDATION_ERROR", "Invalid request data or parameters"],
  Throttling: [429, "RATE_LIMIT_EXCEEDED", "Too many requests from client"],
  RetryableConflict: [409, "SESSION_BUSY", "Session operation in progress, please retry"],
  ServiceQuotaExceeded: [429, "SERVICE_QUOTA_EXCEEDED", "Service quota exceeded"],
  RuntimeClient: [200, "AGENT_ERROR", "Agent execution failed"],
};

export const agui: Protocol = {
  ...http,

  renderError(error) {
    const [status, code, stockMessage] = ERRORS[error.kind] ?? OTHER;
    const event = { type: "RUN_ERROR", code, message: error.message || stockMessage };
    return { status, contentType: "text/event-stream", body: `data: ${JSON.stringify(event)}\n\n` };
  },
};
