import { el, type Row, setText } from "./dom.js";
import { href, TABS, type Tab } from "./route.js";
import type { Store } from "./store.js";

const CONNECTION = { connecting: "Connecting", live: "Live", offline: "Reconnecting", locked: "Locked" };

export function topBar(store: Store): Row<Tab> {
  const tabs = (Object.keys(TABS) as Tab[]).map((tab, index) => {
    const count = el("span", "count");
    return { tab, count, link: el("a", { href: href(tab), "aria-keyshortcuts": index + 1 }, TABS[tab], count) };
  });
  const account = el("span", "account mono muted");
  const connection = el("span", { role: "status" });
  const root = el(
    "header",
    "top-bar",
    el("h1", {}, "agentcore-emu"),
    el("nav", { "aria-label": "Views" }, ...tabs.map(({ link }) => link)),
    account,
    connection,
  );

  function update(current: Tab): void {
    const { info, lists } = store;
    const worst = ["error", "warning"].find((level) => lists.findings.some(({ severity }) => severity === level));
    for (const { tab, count, link } of tabs) {
      link.ariaCurrent = tab === current ? "page" : null;
      setText(count, tab === "console" ? "" : String(lists[tab].length || ""));
      if (tab === "findings") count.className = `count ${worst ?? ""}`;
    }
    setText(account, info ? `${location.host} · ${info.region} · ${info.accountId}` : "");
    setText(connection, CONNECTION[store.connection]);
    connection.className = `connection ${store.connection}`;
  }
  return { root, update };
}
