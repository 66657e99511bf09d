import { SESSION_HEADER } from "../../platform/contract.js";
import { ownError } from "../../platform/messages.js";
import { http } from "../../protocols/http.js";
import type { FaultKind } from "../../records.js";
import type { Admitted } from "../admit.js";
import type { Call } from "../call.js";
import { checkLength, constraintViolation, jsonBody } from "../validate.js";
import { meetFault } from "../visit.js";

const NEED_AN_AGENT: FaultKind[] = ["cold-start", "cut-stream", "crash"];

/** `StopRuntimeSession`. A repeated `clientToken` repeats the answer, and spares a sandbox that has started since. */
export async function stopSession(call: Call, { deployment, qualifier, caller }: Admitted): Promise<void> {
  const { sessions } = call.context;
  if (call.headers[SESSION_HEADER] === undefined) throw constraintViolation("runtimeSessionId", "not be null");
  const { clientToken } = jsonBody(call);
  if (clientToken !== undefined) checkLength("clientToken", String(clientToken), 33, 256);
  const routing = http.session(call.headers);
  await meetFault(call, routing, (kind) => !NEED_AN_AGENT.includes(kind));

  const key = JSON.stringify([deployment.runtime.name, qualifier, routing.id, caller.id, clientToken]);
  let wasLive = sessions.stopOutcomes.get(key);
  if (wasLive === undefined) {
    const session = sessions.find({ deployment, qualifier, id: routing.id });
    if (session) call.guardedBy(() => sessions.checkOwner(session, caller.id));
    wasLive = session !== undefined;
    if (clientToken !== undefined) sessions.stopOutcomes.set(key, wasLive);
    await session?.end("stopped");
  }
  if (wasLive) return call.answerJson({});
  throw ownError("ResourceNotFound", {
    message: "this endpoint has no live session with that id.",
    fix: "Treat this 404 as success: the session never began, or has ended.",
  });
}
