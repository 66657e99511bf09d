import { isRoutineResponseHeader } from "../../../diagnose/routine-headers.js";
// The four sides, as two pairs. Within a pair, each header has one row, so what is missing shows as a gap.
import type { RequestMessage, RequestRecord, ResponseMessage } from "../../../records.js";
import { type Child, el } from "../dom.js";
import { counted, indented, size } from "../format.js";
import { badge, well } from "../widgets.js";
import { type HeaderChange, headerChanges } from "./header-changes.js";

interface Side {
  title: string;
  message: RequestMessage | ResponseMessage | null;
  /** Shown in place of a message that does not exist. */
  absence: string;
}

export function fourSides(record: RequestRecord): HTMLElement {
  const unless = (reason: string) => (record.durationMs === null ? "Waiting." : reason);
  const requestPair = pair(
    { title: "Caller sent", message: record.callerSent, absence: "" },
    { title: "Agent received", message: record.agentReceived, absence: unless("The call did not reach the agent.") },
    (name) => !record.droppedHeaders.includes(name),
  );
  const answerPair = pair(
    { title: "Agent answered", message: record.agentAnswered, absence: unless("No answer from the agent.") },
    { title: "Caller got", message: record.callerGot, absence: unless("The caller left before any answer.") },
    isRoutineResponseHeader,
  );
  return el("div", "sides", requestPair, answerPair);
}

function pair(from: Side, to: Side, isRoutine: (name: string) => boolean): HTMLElement {
  const both = (draw: (side: Side) => Child) => el("div", "pair-row", draw(from), draw(to));
  const headers =
    from.message && to.message
      ? compared(headerChanges(from.message.headers, to.message.headers, isRoutine))
      : [both(listed)];
  return el(
    "section",
    { class: "panel pair", "aria-label": `${from.title} and ${to.title.toLowerCase()}` },
    both(heading),
    el("div", "headers", ...headers),
    both(body),
  );
}

function heading({ title, message }: Side): HTMLElement {
  const line = message && ("status" in message ? String(message.status) : `${message.method} ${message.path}`);
  const failed = message !== null && "status" in message && message.status >= 400;
  return el(
    "header",
    "side",
    el("h3", {}, title),
    el("p", { class: `mono ${failed ? "failed" : ""}`, title: line ?? undefined }, line ?? "–"),
  );
}

function header(name: string, value: string, mark?: Child): HTMLElement {
  return el("div", "header mono", mark, el("span", "name", name), " ", el("span", "value", value));
}

function listed({ message, absence }: Side): HTMLElement {
  if (!message) return el("p", "absence muted", absence);
  return el("div", {}, ...Object.entries(message.headers).map(([name, value]) => header(name, value)));
}

function compared(changes: HeaderChange[]): Child[] {
  const routine = changes.filter(({ fate }) => fate === "routine");
  const summary = el("summary", {}, `${counted(routine.length, "routine header")} not passed on`);
  return [
    ...changes.filter(({ fate }) => fate !== "routine").map(changeRow),
    routine.length > 0 && el("details", {}, summary, ...routine.map(changeRow)),
  ];
}

function changeRow({ name, fate, before, after }: HeaderChange): HTMLElement {
  const mark = fate === "injected" ? badge(fate, "info") : fate === "changed" && badge(fate, "warning");
  const gap = el("div", "gap", fate === "dropped" && badge("dropped", "error"), fate === "dropped" && " never arrived");
  return el(
    "div",
    `pair-row ${fate}`,
    before === undefined ? gap : header(name, before),
    after === undefined ? gap : header(name, after, mark),
  );
}

function body({ message }: Side): HTMLElement {
  if (!message) return el("div", "body");
  const { body: text, bodyBytes, truncated } = message;
  const caption =
    bodyBytes === 0 ? "No body" : `Body · ${size(bodyBytes)}${truncated ? ", of which the start is kept" : ""}`;
  return el("div", "body", el("p", "caption", caption), text && well(indented(text)));
}
