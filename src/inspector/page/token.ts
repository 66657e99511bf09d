// Off loopback the control API needs AGENTCORE_EMU_TOKEN. The page keeps it for as long as its tab lives.
import { rememberToken } from "./control.js";
import { el } from "./dom.js";
import type { View } from "./route.js";
import type { Store } from "./store.js";
import { field, prose, toast } from "./widgets.js";

export function takeTokenFromAddress(): boolean {
  // A `+` is part of the token here, and not a space.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (token === null) return false;
  rememberToken(token);
  history.replaceState(null, "", location.pathname);
  return true;
}

export function tokenPrompt(store: Store): View {
  const input = el("input", { type: "password", required: true, autofocus: true, pattern: "[ -~]+" });
  const root = el(
    "form",
    "panel token-prompt",
    el("h2", {}, "This emulator needs its token"),
    el("p", "muted", ...prose("It listens beyond loopback. Enter the `AGENTCORE_EMU_TOKEN` that it was started with.")),
    field("Token", input),
    el("button", "primary", "Connect"),
  );
  root.addEventListener("submit", async (event) => {
    event.preventDefault();
    rememberToken(input.value.trim());
    await store.connect();
    if (store.connection === "locked") toast("The emulator refused that token.", "error");
  });
  return { root, update() {} };
}
