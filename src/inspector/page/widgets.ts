import { messageOf } from "../../errors.js";
import type { RequestSummary } from "../../records.js";
import { type Child, el } from "./dom.js";

export type Tone = "good" | "info" | "warning" | "error" | "plain";

export function badge(text: string, tone: Tone = "plain"): HTMLElement {
  return el("span", `badge ${tone}`, text);
}

export function statusBadge(outcome: Pick<RequestSummary, "status" | "errorType" | "durationMs">): HTMLElement {
  const { status, errorType, durationMs } = outcome;
  if (status === null) return durationMs === null ? badge("waiting", "info") : badge("left", "warning");
  return badge(String(status), errorType || status >= 400 ? "error" : "good");
}

/** Sets what stands between backticks as code. */
export function prose(text: string): Child[] {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? el("code", {}, part) : part));
}

/** A message's first line says what happened. The rest is evidence, such as the agent's output. */
export function explained(message: string, fix: string): Child[] {
  const [summary = "", ...evidence] = message.split("\n");
  return [
    el("p", {}, ...prose(summary)),
    evidence.length > 0 && well(evidence.join("\n")),
    el("p", "fix", el("strong", {}, "Fix "), ...prose(fix)),
  ];
}

/** Text as it was written, in a box that the keyboard can scroll. */
export function well(...text: Child[]): HTMLElement {
  return el("pre", { class: "well", tabindex: 0 }, ...text);
}

export function emptyState(title: string, ...advice: Child[]): HTMLElement {
  return el("div", "empty", el("h2", {}, title), el("p", {}, ...advice));
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return el("label", "field", el("span", {}, label), control);
}

const TOAST_MS = 6000;

export function toast(message: string, tone: Tone = "plain"): void {
  const note = el("p", `toast ${tone}`, message);
  document.querySelector("#toasts")?.replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** A button that is busy while its action runs, and then shows the text that the action returns, or its error. */
export function actionButton(label: string, title: string, action: () => Promise<string>): HTMLButtonElement {
  const button = el("button", { type: "button", title }, label);
  button.addEventListener("click", async () => {
    // Unlike `disabled`, this keeps the keyboard's focus.
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      toast(await action());
    } catch (error) {
      toast(messageOf(error), "error");
    }
    button.ariaDisabled = null;
  });
  return button;
}

/** Copies the element's text. Browsers allow that only on loopback and HTTPS, so elsewhere it is selected. */
export async function copyText(source: HTMLElement): Promise<string> {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return "Copied.";
  } catch {
    getSelection()?.selectAllChildren(source);
    return "The browser does not let this page copy. The text is selected.";
  }
}
