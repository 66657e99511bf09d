import type { Finding } from "../../records.js";
import { type Child, el, keyedList, redrawn } from "./dom.js";
import { href, type View } from "./route.js";
import type { Store } from "./store.js";
import { badge, emptyState, explained } from "./widgets.js";

const RANK = { error: 0, warning: 1, info: 2 };

export function findingsView(store: Store): View {
  const list = el("div", "stack");
  const empty = emptyState(
    "No findings",
    "When the platform drops, masks or refuses something, the cause and its fix appear here.",
  );
  const show = keyedList<Finding>(
    list,
    ({ id, runtime, severity, message }) => JSON.stringify([id, runtime, severity, message]),
    ({ severity }) => redrawn(el("article", `panel finding ${severity}`), draw),
  );
  return {
    root: el("div", "reading", list, empty),
    update() {
      const { findings } = store.lists;
      show(findings.toReversed().sort((a, b) => RANK[a.severity] - RANK[b.severity]));
      empty.hidden = findings.length > 0;
    },
  };
}

function draw({ id, severity, runtime, sessionId, message, fix, count }: Finding): Child[] {
  return [
    el(
      "header",
      "toolbar",
      badge(severity, severity),
      el("h2", "mono", id),
      runtime && el("span", "muted", runtime),
      count > 1 && badge(`${count} times`),
      sessionId && el("a", { class: "end", href: href("requests", { filter: sessionId }) }, "Session's requests"),
    ),
    ...explained(message, fix),
  ];
}
