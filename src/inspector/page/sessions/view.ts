import type { RuntimeInfo, SessionInfo } from "../../../records.js";
import { post } from "../control.js";
import { type Child, el, keyedList, type Row, redrawn, setText } from "../dom.js";
import { href, type View } from "../route.js";
import type { Store } from "../store.js";
import { actionButton, badge, copyText } from "../widgets.js";
import { STATE_NAMES, sessionRow } from "./row.js";

export function sessionsView(store: Store): View {
  const root = el("div", "stack");
  const show = keyedList<RuntimeInfo>(
    root,
    ({ arn, auth }) => `${arn} ${auth}`,
    (runtime) => runtimeCard(runtime, store),
  );
  return { root, update: () => show(store.info?.runtimes ?? []) };
}

function runtimeCard(runtime: RuntimeInfo, store: Store): Row<RuntimeInfo> {
  const { name } = runtime;
  const traits = redrawn(el("span", "toolbar"), drawTraits);
  const arn = el("span", "arn mono muted", runtime.arn);
  const failure = el("pre", "callout error");
  const rows = el("div");
  const legend = Object.entries(STATE_NAMES).map(([state, label]) => el("span", `key ${state}`, label));
  const columns = ["Session", "State", "Calls", "Age", "Expires in"].map((title) => el("span", {}, title));
  const table = el("div", {}, el("div", "session head", ...columns, el("span", "toolbar", ...legend)), rows);
  const none = el("p", "none muted", "No live sessions.");
  const show = keyedList<SessionInfo>(
    rows,
    ({ qualifier, id }) => `${qualifier} ${id}`,
    (session) => sessionRow(runtime, session),
  );
  const actions = el(
    "span",
    "toolbar end",
    el("a", { class: "button", href: href("console", { runtime: name }) }, "Call"),
    actionButton("Copy ARN", "Copy the runtime's ARN", () => copyText(arn)),
    actionButton("Redeploy", "Make a new version. Live sessions stay on the old one, as on AWS.", async () => {
      const { version } = await post<RuntimeInfo>(`runtimes/${encodeURIComponent(name)}/redeploy`, {});
      return `New sessions of ${name} get version ${version}.`;
    }),
  );
  const header = el("header", "toolbar", el("h2", {}, name), traits.root, arn, actions);

  return {
    root: el("section", { class: "panel runtime-card", "aria-label": name }, header, failure, table, none),
    update(current) {
      const sessions = store.lists.sessions.filter((session) => session.runtime === name);
      traits.update(current);
      setText(failure, current.error ?? "");
      show(sessions);
      failure.hidden = !current.error;
      table.hidden = sessions.length === 0;
      none.hidden = !table.hidden || !failure.hidden;
    },
  };
}

function drawTraits({ protocol, auth, driver, version }: RuntimeInfo): Child[] {
  return [badge(protocol, "info"), badge(auth === "none" ? "no auth" : auth), badge(driver), badge(`v${version}`)];
}
