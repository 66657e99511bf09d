import { setTimeout as delay } from "node:timers/promises";
import { http } from "../protocols/http.js";
import type { SessionRouting } from "../protocols/protocol.js";
import type { Fault, FaultKind } from "../records.js";
import type { Agent } from "../sessions/agent.js";
import { endedError } from "../sessions/endings.js";
import type { Session } from "../sessions/session.js";
import type { Admitted } from "./admit.js";
import type { Call } from "./call.js";
import { refusalOf } from "./faults.js";

/** A call inside its session, whose agent is ready. */
export interface Visit {
  call: Call;
  session: Session;
  agent: Agent;
  /** A scripted `cut-stream`. */
  cutAfterChunks: number | undefined;
}

/** Names the call's session, and lets a scripted fault refuse or delay it. Returns the fault, if it has more to do. */
export async function meetFault(call: Call, { id, toCaller }: SessionRouting, applies: (kind: FaultKind) => boolean) {
  const { exchange, context } = call;
  exchange.sessionId = id;
  const fault = context.faults.take(exchange.runtime ?? "", id, applies);
  exchange.fault = fault?.kind ?? null;
  const refusal = fault && refusalOf(fault, call.envelope !== http);
  call.sessionHeaders = toCaller;
  if (refusal) throw refusal;
  if (fault?.kind === "latency") await delay(fault.ms, null, { ref: false });
  return fault;
}

/** Runs `work` in the call's session, which is started if need be, and counts as busy meanwhile. */
export async function visit(
  call: Call,
  admitted: Admitted,
  routing: SessionRouting,
  work: (visit: Visit) => Promise<void>,
): Promise<void> {
  const { sessions } = call.context;
  const { exchange } = call;
  const address = { deployment: admitted.deployment, qualifier: admitted.qualifier, id: routing.id };
  const fault = await meetFault(call, routing, (kind) => {
    if (kind === "cold-start") return !sessions.find(address);
    return kind !== "cut-stream" || admitted.route.operation === "InvokeAgentRuntime";
  });

  const live = sessions.find(address);
  if (live) call.guardedBy(() => sessions.join(live, admitted.caller.id));
  const session = live ?? open(call, admitted, routing.id, fault);
  session.enter();
  try {
    exchange.start = session.agent ? "warm" : "cold";
    const agent = session.agent ?? (await session.started);
    if (!live && session.fromPool) exchange.start = "pooled";
    exchange.timings.sessionReadyMs = exchange.elapsedMs;
    if (fault?.kind === "crash") await session.crash("a scripted fault");
    if (session.endReason) throw endedError(session.endReason);
    await work({ call, session, agent, cutAfterChunks: fault?.kind === "cut-stream" ? fault.afterChunks : undefined });
  } finally {
    session.leave();
  }
}

function open({ context }: Call, { deployment, qualifier, caller }: Admitted, id: string, fault: Fault | undefined) {
  // A redeploy may have come while the call was held up.
  const current = context.runtimes.find(deployment.runtime.name);
  if (!current) throw endedError("redeployed");
  const extraStartMs = fault?.kind === "cold-start" ? fault.ms : 0;
  return context.sessions.open({ deployment: current, qualifier, id }, caller.id, extraStartMs);
}
