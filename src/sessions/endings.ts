import type { PlatformError } from "../platform/errors.js";
import { agentErrorReceived } from "../platform/messages.js";
import type { EndReason } from "../records.js";

/** Each completes "The session ...". */
export const ENDINGS: Record<EndReason, string> = {
  "idle-timeout": "reached its idle timeout",
  "max-lifetime": "reached its maxLifetime",
  stopped: "was stopped by StopRuntimeSession",
  evicted: "was evicted to stay within maxSessions",
  crashed: "lost its agent in a crash",
  "start-failed": "failed to start",
  redeployed: "was restarted by a redeploy",
  shutdown: "was ended by the emulator",
};

/** For a call that had no answer yet when its session ended. Not verified: what AWS answers then. */
export function endedError(reason: EndReason): PlatformError {
  return agentErrorReceived(502, {
    message: `The session ${ENDINGS[reason]} before the agent had finished answering.`,
    fix: "Call again; the same id gets a fresh sandbox.",
  });
}
