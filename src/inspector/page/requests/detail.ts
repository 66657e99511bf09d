import { messageOf } from "../../../errors.js";
import type { LogLine, RequestRecord } from "../../../records.js";
import { get } from "../control.js";
import { type Child, el, redrawn } from "../dom.js";
import { duration, timeOfDay } from "../format.js";
import { href, type View } from "../route.js";
import type { Store } from "../store.js";
import { badge, emptyState, statusBadge } from "../widgets.js";
import { callouts } from "./callouts.js";
import { authPanel, logPanel, timingPanel } from "./context.js";
import { fourSides } from "./sides.js";

/** An agent's output travels apart from its answer, and may arrive a little after it. */
const LOG_LAG_MS = 500;

type Loaded = { record: RequestRecord; logs: LogLine[] } | { failure: string };

export function requestDetail(store: Store): View {
  const back = el("a", { class: "button", "aria-keyshortcuts": "Escape" }, "← Requests");
  const newer = el("a", { class: "button end", "aria-keyshortcuts": "k" }, "Newer");
  const older = el("a", { class: "button", "aria-keyshortcuts": "j" }, "Older");
  const title = redrawn<Loaded>(el("div", "toolbar title"), (loaded) =>
    "record" in loaded ? headline(loaded.record) : [],
  );
  const content = redrawn<Loaded>(el("div", "stack"), draw);
  let id = "";
  let loadUntil = 0;

  async function reload(wanted: string): Promise<void> {
    const loaded = await load(wanted);
    if (wanted !== id) return;
    const ended = "record" in loaded && loaded.record.durationMs !== null;
    if (ended) loadUntil = Math.min(loadUntil, Date.now() + 4 * LOG_LAG_MS);
    const wasOpen = Array.from(content.root.querySelectorAll("details"), ({ open }) => open);
    title.update(loaded);
    content.update(loaded);
    for (const [index, details] of content.root.querySelectorAll("details").entries())
      details.open = wasOpen[index] ?? false;
  }

  function link(anchor: HTMLAnchorElement, offset: number): void {
    const index = store.lists.requests.findIndex((request) => request.id === id);
    const neighbour = index < 0 ? undefined : store.lists.requests[index + offset];
    anchor.href = href("requests", { id: neighbour?.id ?? id });
    anchor.ariaDisabled = neighbour ? null : "true";
  }

  return {
    root: el("div", "stack", el("div", "toolbar detail-bar", back, title.root, newer, older), content.root),
    keys: { Escape: () => back.click(), k: () => newer.click(), j: () => older.click() },
    update(params) {
      if (params.get("id") !== id) loadUntil = Number.POSITIVE_INFINITY;
      id = params.get("id") ?? "";
      back.href = href("requests", { from: id });
      link(newer, 1);
      link(older, -1);
      // A finished request is left as it is, so it stays readable after the journal has let it go.
      if (Date.now() < loadUntil) void reload(id);
    },
  };
}

async function load(id: string): Promise<Loaded> {
  try {
    const record = await get<RequestRecord>(`requests/${encodeURIComponent(id)}`);
    const { runtime, sessionId, time, durationMs } = record;
    const lines =
      runtime && sessionId ? await get<LogLine[]>(`logs?${new URLSearchParams({ runtime, sessionId })}`) : [];
    const end = time + (durationMs ?? Number.POSITIVE_INFINITY) + LOG_LAG_MS;
    return { record, logs: lines.filter((line) => line.time >= time && line.time <= end) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

function headline(record: RequestRecord): Child[] {
  const { operation, runtime, errorType, attempt, fault, time, durationMs } = record;
  return [
    statusBadge(record),
    el("h2", {}, runtime ? `${operation} on ${runtime}` : operation),
    errorType && badge(errorType, "error"),
    attempt > 1 && badge(`attempt ${attempt}`, "warning"),
    fault && badge(`scripted fault: ${fault}`, "info"),
    el("span", "mono muted", `${timeOfDay(time)} · ${durationMs === null ? "in flight" : duration(durationMs)}`),
  ];
}

function draw(loaded: Loaded): Child[] {
  if ("failure" in loaded) return [emptyState("This request cannot be shown", loaded.failure)];
  const { record, logs } = loaded;
  return [
    ...callouts(record),
    fourSides(record),
    el("div", "context", authPanel(record), timingPanel(record), logPanel(record, logs)),
  ];
}
