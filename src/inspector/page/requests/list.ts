import type { RequestSummary } from "../../../records.js";
import { type Child, el, keyedList, redrawn, setText } from "../dom.js";
import { counted, duration, timeOfDay } from "../format.js";
import { consume, href, type View } from "../route.js";
import type { Store } from "../store.js";
import { badge, emptyState, statusBadge } from "../widgets.js";

const COLUMNS = ["Time", "Status", "Runtime", "Operation", "Notes", "Caller", "Session", "Took"];

export function requestList(store: Store): View {
  const filter = el("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter by runtime, status, session, caller",
  });
  const problemsOnly = el("input", { type: "checkbox" });
  const tally = el("span", "end muted");
  const rows = el("div");
  const table = el(
    "div",
    "panel request-list",
    el("div", "request head", ...COLUMNS.map((name) => el("span", {}, name))),
    rows,
  );
  const toolbar = el("div", "toolbar", filter, el("label", "toggle", problemsOnly, "Problems only"), tally);
  const noMatch = emptyState("No request matches", "Clear the filter to see them all.");
  const empty = emptyState(
    "No requests yet",
    "Point a client at ",
    el("code", {}, location.origin),
    ", or make a call from the ",
    el("a", { href: href("console") }, "console"),
    ".",
  );
  const show = keyedList<RequestSummary>(
    rows,
    ({ id }) => id,
    ({ id }) => redrawn(el("a", { class: "request", href: href("requests", { id }) }), draw),
  );

  function render(): void {
    const all = store.lists.requests;
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = all.filter((request) => matches(request, words) && (!problemsOnly.checked || isProblem(request)));
    show(matching.reverse());
    setText(tally, `${matching.length < all.length ? `${matching.length} of ` : ""}${counted(all.length, "request")}`);
    table.hidden = matching.length === 0;
    toolbar.hidden = all.length === 0;
    empty.hidden = all.length > 0;
    noMatch.hidden = !table.hidden || !empty.hidden;
  }

  function step(direction: "nextElementSibling" | "previousElementSibling"): void {
    const focused = document.activeElement;
    const target = focused?.parentElement === rows ? focused[direction] : rows.firstElementChild;
    if (target instanceof HTMLElement) target.focus();
  }
  const down = () => step("nextElementSibling");
  const up = () => step("previousElementSibling");

  function startFiltering(): void {
    filter.focus();
    filter.select();
  }

  toolbar.addEventListener("input", render);
  filter.addEventListener("keydown", ({ key }) => key === "ArrowDown" && down());
  return {
    root: el("div", "stack", toolbar, table, noMatch, empty),
    keys: { j: down, ArrowDown: down, k: up, ArrowUp: up, "/": startFiltering },
    update(params) {
      const { filter: words, from } = consume(params);
      if (words !== undefined) {
        filter.value = words;
        problemsOnly.checked = false;
      }
      render();
      if (from)
        Array.from(rows.querySelectorAll("a"))
          .find(({ hash }) => hash === href("requests", { id: from }))
          ?.focus();
    },
  };
}

function isProblem({ errorType, status, droppedHeaders }: RequestSummary): boolean {
  return errorType !== null || (status ?? 0) >= 400 || droppedHeaders.length > 0;
}

function matches(request: RequestSummary, words: string[]): boolean {
  const { id, status, runtime, operation, errorType, caller, sessionId, start, droppedHeaders } = request;
  const text = [status, runtime, operation, errorType, caller, start, ...droppedHeaders].join(" ").toLowerCase();
  // Ids are random, so a status such as 403 would match some of them too.
  const startsAnId = (word: string) =>
    word.length > 3 && [id, sessionId].some((key) => key?.toLowerCase().startsWith(word));
  return words.every((word) => text.includes(word) || startsAnId(word));
}

function draw(request: RequestSummary): Child[] {
  const { time, runtime, operation, errorType, droppedHeaders, start, caller, sessionId, durationMs } = request;
  return [
    el("span", "time mono muted", timeOfDay(time)),
    el("span", "status", statusBadge(request)),
    el("span", "runtime", runtime ?? "–"),
    el("span", "operation muted", operation),
    el(
      "span",
      "notes",
      errorType && badge(errorType, "error"),
      droppedHeaders.length > 0 && badge(`dropped ${droppedHeaders.join(", ")}`, "warning"),
      start === "cold" && badge("cold start"),
    ),
    el("span", { class: "caller muted", title: caller ?? undefined }, caller?.replace(/^arn:(?:[^:]*:){4}/, "")),
    el("span", { class: "session-id mono muted", title: sessionId ?? undefined }, sessionId),
    el("span", "took mono", durationMs === null ? "in flight" : duration(durationMs)),
  ];
}
