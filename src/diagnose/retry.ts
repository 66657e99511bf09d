import type { Exchange } from "../journal/exchange.js";
import type { Diagnosis } from "../quirks/finding-catalogue.js";

const invocationId = ({ callerSent }: Exchange) => callerSent.headers["amz-sdk-invocation-id"];

/** `retry` is an AWS SDK's second or later attempt. */
export function diagnoseRetry(retry: Exchange, journal: Exchange[]): Diagnosis {
  const earlier = journal.filter((other) => other !== retry && invocationId(other) === invocationId(retry));
  if (retry.agentReceived && earlier.some(({ agentReceived }) => agentReceived)) {
    const message = `The SDK sent attempt ${retry.attempt} of a call that the agent had already received, so its work ran again.`;
    return { id: "call-retried", severity: "warning", message, key: "repeated" };
  }
  const cause = earlier.at(-1)?.errorType;
  return {
    id: "call-retried",
    message: `The SDK sent attempt ${retry.attempt} of a call${cause ? `, after ${cause}` : ""}.`,
    fix: "Nothing to do, unless the added wait matters.",
    key: "refused",
  };
}
