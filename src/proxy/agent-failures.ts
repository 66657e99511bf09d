// The ways in which a forwarded call goes wrong: what the caller is told, and what is reported beside the wire.
import { diagnoseAgentError } from "../diagnose/answer.js";
import { diagnoseMissingCredentials } from "../diagnose/credentials.js";
import type { ResponseSide } from "../journal/exchange.js";
import { PlatformError } from "../platform/errors.js";
import { LIMITS } from "../platform/limits.js";
import { agentErrorReceived, ownError, START_FAILED } from "../platform/messages.js";
import { type Diagnosis, explain } from "../quirks/finding-catalogue.js";
import type { Agent } from "../sessions/agent.js";
import type { Call } from "./call.js";

/** An error's body is only evidence, and must not hold up the caller's answer. */
export const ERROR_BODY_WAIT_MS = 1000;

function reported(call: Call, diagnosis: Diagnosis) {
  call.report(diagnosis);
  call.exchange.explanation = explain(diagnosis);
  return call.exchange.explanation;
}

/** Reports the agent's error, and returns what the platform makes of it. */
export function agentError(call: Call, agent: Agent, answer: ResponseSide): PlatformError {
  const lacksCredentials = !agent.awsKeyId && diagnoseMissingCredentials(answer.body.text);
  if (lacksCredentials) call.report(lacksCredentials);
  return agentErrorReceived(answer.status, reported(call, diagnoseAgentError(call.exchange, answer, agent.runtime)));
}

/** The agent lives, but reset the connection or did not speak HTTP. Not verified: that AWS says 502 then. */
export function brokenConnection(call: Call, agent: Agent, cause: string): PlatformError {
  if (agent.driver === "attach" && cause.includes("ECONNREFUSED")) {
    const message = `Nothing listens at ${agent.sandbox.origin}.`;
    const explanation = reported(call, { id: "start-failed", message, fix: "Start the agent there, or mend `url`." });
    return new PlatformError("RuntimeClient", START_FAILED, { explanation });
  }
  const message = call.res.headersSent
    ? `The agent broke off in mid-answer (${cause}). The caller saw a success that ended early.`
    : `The agent gave no valid answer (${cause}).`;
  return agentErrorReceived(
    502,
    reported(call, { id: "agent-error", message, fix: "Look for an exception in the agent's output." }),
  );
}

export function timedOut(call: Call, what: string, ms: number): PlatformError {
  const message = `the platform cuts a ${what} after ${ms / 60_000} minutes.`;
  return ownError("RuntimeClient", reported(call, { id: "limit-exceeded", message }));
}

export function answerTooLarge(): PlatformError {
  return ownError("RuntimeClient", {
    message: `the agent's answer is over the platform's limit of ${LIMITS.payloadBytes} bytes.`,
    fix: "Stream the answer, or send a reference to the data.",
    finding: "limit-exceeded",
  });
}
