import { consoleView } from "./console/view.js";
import { el } from "./dom.js";
import { findingsView } from "./findings.js";
import { requestDetail } from "./requests/detail.js";
import { requestList } from "./requests/list.js";
import { currentRoute, href, TABS, type Tab, type View } from "./route.js";
import { sessionsView } from "./sessions/view.js";
import { Store } from "./store.js";
import { takeTokenFromAddress, tokenPrompt } from "./token.js";
import { topBar } from "./top-bar.js";

const store = new Store(render);
const bar = topBar(store);
const main = el("main");
const prompt = tokenPrompt(store);
const detail = requestDetail(store);
const views: Record<Tab, View> = {
  requests: requestList(store),
  sessions: sessionsView(store),
  findings: findingsView(store),
  console: consoleView(store),
};
let shown: View | undefined;

function render(): void {
  const { tab, params } = currentRoute();
  bar.update(tab);
  if (store.connection === "connecting") return;
  const routed = tab === "requests" && params.has("id") ? detail : views[tab];
  const view = store.connection === "locked" ? prompt : routed;
  if (view !== shown) {
    main.replaceChildren(view.root);
    scrollTo(0, 0);
    shown = view;
  }
  view.update(params);
}

function onKey(event: KeyboardEvent): void {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = (Object.keys(TABS) as Tab[])[Number(event.key) - 1];
  const shortcut = tab ? () => location.assign(href(tab)) : shown?.keys?.[event.key];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
}

document.body.append(bar.root, main, el("div", { id: "toasts", role: "status" }));
addEventListener("keydown", onKey);
addEventListener("hashchange", () => (takeTokenFromAddress() ? store.connect() : render()));
document.addEventListener("visibilitychange", () => store.connect());
takeTokenFromAddress();
render();
void store.connect();
