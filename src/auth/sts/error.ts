import type { Explanation } from "../../platform/errors.js";
import type { FindingId } from "../../quirks/finding-catalogue.js";

/** How STS refuses a call. `message` is the text on the wire. */
export class StsError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly explanation: Explanation,
    readonly finding: FindingId = "auth-refused",
  ) {
    super(message);
  }
}

/** For a fault whose wording on AWS is not known: the wire gets ours, marked as such. */
export function inOurWords(code: string, explanation: Explanation, finding?: FindingId): StsError {
  return new StsError(400, code, `agentcore-emu: ${explanation.message}`, explanation, finding);
}

export function notEmulated(code: string, what: string, fix: string): StsError {
  return inOurWords(code, { message: `${what} is not emulated.`, fix }, "unsupported-operation");
}
