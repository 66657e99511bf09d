import { QUIRKS } from "../../../quirks/catalogue.js";
import type { RequestRecord } from "../../../records.js";
import { el } from "../dom.js";
import { explained, prose, type Tone } from "../widgets.js";

/** What someone who opens a request should see first: what the wire did not tell them. */
export function callouts({ droppedHeaders, explanation }: RequestRecord): HTMLElement[] {
  const others = droppedHeaders.filter((name) => name !== "a2a-version");
  const notes: HTMLElement[] = [];
  if (others.length < droppedHeaders.length) {
    const { effect, fix } = QUIRKS["drop-a2a-version"];
    notes.push(callout("error", "`A2A-Version` never reached the agent", effect, fix));
  }
  if (explanation) notes.push(callout("error", "Why the call failed", explanation.message, explanation.fix));
  if (others.length > 0) {
    const { effect, fix } = QUIRKS["drop-request-headers"];
    notes.push(
      callout("warning", `${others.map((name) => `\`${name}\``).join(", ")} never reached the agent`, effect, fix),
    );
  }
  return notes;
}

function callout(tone: Tone, title: string, message: string, fix: string): HTMLElement {
  return el("section", `callout ${tone}`, el("h3", {}, ...prose(title)), ...explained(message, fix));
}
