import { parseObject } from "../json.js";
import type { ProtocolName } from "../platform/contract.js";
import { starterCalls } from "../platform/starter-calls.js";
import { excerpt, fail, pass, type Result, skip } from "./results.js";
import { readRpcAnswer } from "./rpc.js";
import type { Subject } from "./subject.js";

export async function checkInvocation(subject: Subject, payload: string | undefined): Promise<Result> {
  if (payload === undefined) return skip("invoke", "The agent's real work runs only with --payload.");
  const { protocol } = subject.runtime;
  const [{ headers }] = starterCalls(protocol, "");
  // A2A 0.3 names its methods with a slash, and its clients send no version.
  const { "a2a-version": _, ...unversioned } = headers;
  const isLegacy = String(parseObject(payload)?.method).includes("/");
  const { status, body, failure } = await subject.ask({
    headers: isLegacy ? unversioned : headers,
    body: payload,
    patient: true,
  });
  if (failure) return fail("invoke", failure);
  if (!holdsError(protocol, body)) return pass("invoke", `It answered ${status}: ${excerpt(body)}`);
  return fail("invoke", {
    message: `It answered with an error: ${excerpt(body)}`,
    fix: "Mend the payload or the agent.",
  });
}

/** These protocols send their errors on HTTP 200. */
function holdsError(protocol: ProtocolName, body: string): boolean {
  if (protocol === "AGUI") return /"type":\s*"RUN_ERROR"/.test(body);
  const { result, error } = readRpcAnswer(body);
  return protocol !== "HTTP" && (error !== undefined || result?.isError === true);
}
