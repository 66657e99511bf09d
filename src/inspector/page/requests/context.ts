// What surrounds the four sides of a request: who called, how long each step took, and what the agent printed.
import type { LogLine, RequestRecord } from "../../../records.js";
import { barChart, type Segment } from "../bar-chart.js";
import { type Child, el } from "../dom.js";
import { counted, duration, size } from "../format.js";
import { href } from "../route.js";
import { badge, prose, well } from "../widgets.js";

const AUTH_NAMES = { sigv4: "SigV4", jwt: "JWT", none: "No auth" };
const STARTS = { cold: "Cold start", pooled: "Start from the warm pool", warm: "Session found" };

function panel(title: string, ...content: Child[]): HTMLElement {
  return el("section", { class: "panel padded", "aria-label": title }, el("h3", "caption", title), ...content);
}

function facts(...entries: [string, Child][]): HTMLElement {
  return el("dl", {}, ...entries.flatMap(([term, value]) => (value ? [el("dt", {}, term), el("dd", {}, value)] : [])));
}

export function authPanel({ auth, caller, sessionId, id }: RequestRecord): HTMLElement {
  const verdict = auth && (auth.allowed ? badge("allowed", "good") : badge("refused", "error"));
  return panel(
    "Auth decision",
    auth
      ? el("p", "reason", verdict, " ", badge(AUTH_NAMES[auth.type]), " ", ...prose(auth.reason.split("\n")[0] ?? ""))
      : el("p", "muted", "The request was answered without one."),
    facts(
      ["Caller", caller],
      ["Session", sessionId && el("a", { href: href("requests", { filter: sessionId }) }, sessionId)],
      ["Request", id],
    ),
  );
}

export function timingPanel({ timings, start, durationMs }: RequestRecord): HTMLElement {
  const { sessionReadyMs, firstByteMs, chunks } = timings;
  const end = durationMs ?? chunks.at(-1)?.atMs ?? firstByteMs ?? sessionReadyMs ?? 0;
  const steps: Required<Segment>[] = [];
  const addStep = (kind: string, title: string, to: number) =>
    steps.push({ kind, title, from: steps.at(-1)?.to ?? 0, to });
  if (sessionReadyMs !== null) addStep("starting", STARTS[start ?? "warm"], sessionReadyMs);
  if (firstByteMs !== null) addStep("idle", "Waiting for the first byte", firstByteMs);
  addStep("active", firstByteMs === null ? "Until the end" : "Answering", end);

  const ticks = chunks.map(({ atMs, bytes }) => ({
    kind: "tick",
    from: atMs,
    title: `${size(bytes)} at ${duration(atMs)}`,
  }));
  const legend = steps.map(({ kind, title, from, to }) =>
    el("li", {}, el("span", `key ${kind}`, title), el("span", "mono", duration(Math.max(0, to - from)))),
  );
  const chunkLines = chunks.map(({ atMs, bytes }, index) => {
    const gap = atMs - (chunks[index - 1]?.atMs ?? atMs);
    return `${duration(atMs).padStart(9)}${`+${duration(gap)}`.padStart(11)}${size(bytes).padStart(10)}\n`;
  });
  return panel(
    "Timings",
    barChart("Steps of the call, with a tick for each chunk", end, [...steps, ...ticks]),
    el("ul", "legend", ...legend),
    chunks.length > 0 && el("details", {}, el("summary", {}, counted(chunks.length, "chunk")), well(...chunkLines)),
  );
}

export function logPanel({ time }: RequestRecord, logs: LogLine[]): HTMLElement {
  const lines = logs.map(({ time: at, stream, line }) =>
    el(
      "span",
      `log-line ${stream}`,
      el("span", { class: "muted", title: stream }, `+${duration(at - time)}`),
      el("span", {}, line),
    ),
  );
  return panel("Agent's log", lines.length > 0 ? well(...lines) : el("p", "muted", "No output during this call."));
}
