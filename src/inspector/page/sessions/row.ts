import { DEFAULT_ENDPOINT } from "../../../platform/contract.js";
import type { RuntimeInfo, SessionInfo, SessionState } from "../../../records.js";
import { barChart } from "../bar-chart.js";
import { post } from "../control.js";
import { stopSession } from "../data-plane.js";
import { el, fill, type Row, setText } from "../dom.js";
import { counted, duration, span } from "../format.js";
import { href } from "../route.js";
import { actionButton } from "../widgets.js";

export const STATE_NAMES: Record<SessionState, string> = { starting: "Starting", active: "Busy", idle: "Idle" };

export function sessionRow(runtime: RuntimeInfo, session: SessionInfo): Row<SessionInfo> {
  const { id, qualifier, version } = session;
  const end = (route: string) => post(`sessions/${route}`, { runtime: runtime.name, id });
  const sandbox = el("small", "muted");
  const state = el("span");
  const calls = el("span", { "data-label": "Calls" });
  const age = el("span", { "data-label": "Age" });
  const expiry = el("span", { "data-label": "Expires in" });
  const timeline = el("span", "timeline");
  const root = el(
    "div",
    { class: "session", role: "group", "aria-label": id },
    el("span", "id", el("a", { class: "mono", href: href("requests", { filter: id }), title: id }, id), sandbox),
    state,
    calls,
    age,
    expiry,
    timeline,
    el(
      "span",
      "toolbar",
      actionButton("Stop", "Call StopRuntimeSession", () =>
        stopSession(runtime, session).then(() => "Session stopped."),
      ),
      actionButton("Expire", "End it as the idle timeout would", () => end("expire").then(() => "Session expired.")),
      actionButton("Crash", "Kill its agent", () => end("crash").then(() => "Agent killed.")),
    ),
  );

  function update(current: SessionInfo): void {
    const endpoint = qualifier === DEFAULT_ENDPOINT ? null : qualifier;
    setText(sandbox, [`v${version}`, endpoint, current.sandbox].filter(Boolean).join(" · "));
    state.className = `key ${current.state}`;
    setText(state, STATE_NAMES[current.state]);
    setText(calls, String(current.calls));
    setText(age, span(current.ageMs));
    setText(expiry, span(current.expiresInMs));
    fill(timeline, chart(current));
  }
  return { root, update };
}

function chart({ timeline, ageMs }: SessionInfo): SVGElement {
  const origin = timeline[0]?.atMs ?? 0;
  const segments = timeline.map(({ state, atMs }, index) => {
    const until = timeline[index + 1]?.atMs ?? ageMs;
    const title = `${STATE_NAMES[state]} for ${duration(until - atMs)}`;
    return { kind: state, from: atMs - origin, to: until - origin, title };
  });
  const idleFirst = segments.sort((a, b) => Number(b.kind === "idle") - Number(a.kind === "idle"));
  return barChart(`${counted(segments.length, "change")} of state`, ageMs - origin, idleFirst);
}
