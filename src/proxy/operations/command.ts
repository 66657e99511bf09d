import { EventStreamCodec } from "@smithy/eventstream-codec";
import type { RuntimeConfig } from "../../config/types.js";
import { Preview } from "../../journal/preview.js";
import { LIMITS } from "../../platform/limits.js";
import { ownError } from "../../platform/messages.js";
import { http } from "../../protocols/http.js";
import type { Admitted } from "../admit.js";
import type { Call } from "../call.js";
import { checkLength, checkRange, constraintViolation, jsonBody } from "../validate.js";
import { type Visit, visit } from "../visit.js";

const DEFAULT_TIMEOUT_SECONDS = 300;
/** The model's exit code for a failure of the platform's. Not verified: that a timeout gets it too. */
const NO_EXIT_CODE = -1;
/** An event holds 64 KB, and JSON may spend six bytes on a character. With `u`, no character is cut in two. */
const EVENT_SIZED = /.{1,10000}/gsu;

/** `InvokeAgentRuntimeCommand`: a shell command in the session's sandbox, answered as an AWS event stream. */
export function runCommand(call: Call, admitted: Admitted): Promise<void> {
  const { command, timeout = DEFAULT_TIMEOUT_SECONDS } = jsonBody(call);
  if (typeof command !== "string") throw constraintViolation("body.command", "not be null");
  checkLength("body.command", command, 1, 65_536);
  const seconds = checkRange("body.timeout", timeout, 1, 3600);
  const { runtime, parts } = admitted.deployment;
  requirePermission(call, runtime, parts.artifact.driver);
  return visit(call, admitted, http.session(call.headers), (visit) => execute(visit, command, seconds));
}

function requirePermission({ context }: Call, runtime: RuntimeConfig, driver: string): void {
  const { allowCommands, awsCredentials } = context.config();
  const finding = "unsupported-operation";
  if (driver === "attach") {
    const message = "commands are not emulated for an attached agent, which has no sandbox.";
    throw ownError("UnknownOperation", {
      message,
      fix: "Give the runtime a `command`, an `image` or a `build`.",
      finding,
    });
  }
  const holdsKeys = awsCredentials || "AWS_SECRET_ACCESS_KEY" in runtime.environmentVariables;
  if (allowCommands || (driver === "container" && !holdsKeys)) return;
  const risk = driver === "process" ? "would run on this machine" : "could read your AWS credentials";
  const message = `commands are off, since this one ${risk}. Set allowCommands: true to allow them.`;
  throw ownError("AccessDenied", { message, fix: "Set `allowCommands: true`.", finding });
}

async function execute({ call, session, agent }: Visit, command: string, seconds: number): Promise<void> {
  // A session that outlived a redeploy may be on another driver than the one that was judged.
  requirePermission(call, agent.runtime, agent.driver);
  const { res } = call;
  const send = openEventStream(call);
  const abort = new AbortController();
  let status = "COMPLETED";
  let outputBytes = 0;
  const deadline = call.context.clock.after(seconds * 1000, () => {
    status = "TIMED_OUT";
    abort.abort();
  });
  const unsubscribe = session.onEnd(() => abort.abort());
  if (!session.runtime.quirks["ignore-client-abort"]) res.once("close", () => abort.abort());

  const onOutput = async (stream: "stdout" | "stderr", text: string) => {
    if (abort.signal.aborted) return;
    outputBytes += Buffer.byteLength(text);
    if (outputBytes > LIMITS.payloadBytes) {
      call.report({
        id: "limit-exceeded",
        message: "A command was killed for writing over 100 MB.",
        fix: "Send its output to a file.",
      });
      return abort.abort();
    }
    for (const [piece] of text.matchAll(EVENT_SIZED)) send({ contentDelta: { [stream]: piece } });
    if (res.writableNeedDrain) await drained(call, abort.signal);
  };

  send({ contentStart: {} });
  const code = await agent.sandbox.exec?.(command, { onOutput, signal: abort.signal }).catch(() => undefined);
  deadline.cancel();
  unsubscribe();
  const exitCode = abort.signal.aborted ? NO_EXIT_CODE : (code ?? NO_EXIT_CODE);
  // The end of a session cuts its streams with nothing added.
  if (!session.endReason) send({ contentStop: { exitCode, status } });
  res.end();
}

function openEventStream(call: Call): (event: object) => void {
  const codec = new EventStreamCodec(
    (bytes) => Buffer.from(bytes).toString(),
    (text) => Buffer.from(text),
  );
  const text = (value: string) => ({ type: "string", value }) as const;
  const headers = {
    ":message-type": text("event"),
    ":event-type": text("chunk"),
    ":content-type": text("application/json"),
  };
  // The journal shows the events, since their framing is binary.
  const shown = new Preview();
  call.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" }, shown);
  return (event) => {
    const json = JSON.stringify(event);
    shown.add(Buffer.from(`${json}\n`));
    call.exchange.noteChunk(json.length);
    call.res.write(codec.encode({ headers, body: Buffer.from(json) }));
  };
}

function drained({ res }: Call, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      res.off("drain", done).off("close", done);
      signal.removeEventListener("abort", done);
      resolve();
    };
    res.on("drain", done).on("close", done);
    signal.addEventListener("abort", done);
  });
}
