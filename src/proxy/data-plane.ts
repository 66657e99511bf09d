import type { IncomingMessage, ServerResponse } from "node:http";
import { diagnoseRetry } from "../diagnose/retry.js";
import { messageOf } from "../errors.js";
import { PlatformError } from "../platform/errors.js";
import { ownError } from "../platform/messages.js";
import { admit, aimAt } from "./admit.js";
import { CallerLeft, readBody } from "./body.js";
import { Call } from "./call.js";
import type { Context } from "./context.js";
import { preflightHeaders } from "./cors.js";
import { isWebSocketHandshake } from "./listener.js";
import { getAgentCard } from "./operations/agent-card.js";
import { matchControlPlane } from "./operations/control-plane.js";
import { invoke } from "./operations/invoke.js";
import { refuseTransportRequest } from "./operations/mcp.js";
import { getProtectedResource } from "./operations/protected-resource.js";
import { stopSession } from "./operations/stop.js";
import { isStsRequest, sts } from "./operations/sts.js";
import { unsupported } from "./operations/unsupported.js";
import { matchRuntimeRoute, type RuntimeRoute } from "./routes.js";

/**
 * guard -> route -> authenticate -> authorize -> validate -> session -> forward -> render
 *
 * `verdict` is the guard's: the origin that the caller used, or the refusal.
 */
export async function handleDataPlane(
  context: Context,
  req: IncomingMessage,
  res: ServerResponse,
  verdict: string | PlatformError,
): Promise<void> {
  const { requests } = context.journal;
  const call = new Call(context, req, res);
  const { exchange } = call;
  if (typeof verdict === "string") call.origin = verdict;
  // Browsers send one for every call, and they would crowd the journal.
  if (call.origin && call.method === "OPTIONS" && call.headers.origin) {
    return call.answer(200, preflightHeaders(call.headers));
  }

  requests.open(exchange);
  try {
    if (verdict instanceof PlatformError) throw call.deny(verdict);
    const route = matchRuntimeRoute(call.method, call.target);
    if (route) aimAt(call, route);
    if (!isWebSocketHandshake(req)) call.body = await readBody(req, exchange.callerSent.body, context.scratchDir);
    await context.cohort.join();
    await (route ? callRuntime(call, route) : callOther(call));
  } catch (error) {
    if (!(error instanceof CallerLeft)) render(call, error);
  }
  call.body.dispose();
  if (exchange.attempt > 1) call.report(diagnoseRetry(exchange, requests.list()));
  requests.close(exchange);
}

async function callRuntime(call: Call, route: RuntimeRoute): Promise<void> {
  switch (route.operation) {
    case "InvokeAgentRuntime":
      return invoke(call, await admit(call, route));
    case "GetAgentCard":
      return getAgentCard(call, await admit(call, route));
    case "StopRuntimeSession":
      return stopSession(call, await admit(call, route));
    case "InvokeAgentRuntimeCommand":
      return (await import("./operations/command.js")).runCommand(call, await admit(call, route));
    case "InvokeAgentRuntimeWithWebSocketStream":
      return (await import("./websocket/handshake.js")).openWebSocket(call, route);
    case "GetRuntimeProtectedResourceMetadata":
      return getProtectedResource(call, route);
    case "McpTransportRequest":
      return refuseTransportRequest(call, route);
  }
}

async function callOther(call: Call): Promise<void> {
  if (isStsRequest(call)) return sts(call);
  const read = matchControlPlane(call.method, call.target);
  if (read) return read(call);
  throw unsupported(call);
}

function render(call: Call, error: unknown): void {
  const refusal =
    error instanceof PlatformError
      ? error
      : ownError("InternalServer", {
          message: `the emulator failed: ${messageOf(error)}`,
          fix: "Unless the machine is out of disk or descriptors, this is a bug in the emulator. Please report it.",
        });
  const { explanation } = refusal;
  if (explanation?.finding) call.report({ ...explanation, id: explanation.finding });
  if (call.res.headersSent) call.res.destroy();
  else call.refuse(refusal);
}
