import type { ErrorBody, RefusedRequest } from "./protocol.js";

export function jsonError(status: number, body: object): ErrorBody {
  return { status, contentType: "application/json", body: JSON.stringify(body) };
}

export function rpcError(status: number, code: number, message: string, request: RefusedRequest): ErrorBody {
  const id = request.json()?.id;
  const echoed = typeof id === "string" || typeof id === "number" ? id : null;
  return jsonError(status, { jsonrpc: "2.0", id: echoed, error: { code, message } });
}
