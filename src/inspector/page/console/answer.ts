import { messageOf } from "../../../errors.js";
import { textChunks } from "../control.js";
import { type Call, send } from "../data-plane.js";
import { el, fill, setText } from "../dom.js";
import { counted, duration, indented } from "../format.js";
import { href } from "../route.js";
import { badge, emptyState, statusBadge, well } from "../widgets.js";

/** The rest is read and discarded, since laying out megabytes of text would freeze the page. */
const SHOWN_CHARACTERS = 200_000;

/** Makes a call, and shows its answer as it arrives. A new call cancels the last. */
export function answerPane() {
  const idle = emptyState(
    "No call yet",
    "The answer streams in here. Then open the request to see what the agent received.",
  );
  const root = el("section", { class: "panel answer", "aria-label": "Answer" }, idle);
  let running: AbortController | undefined;

  async function run(call: Call): Promise<void> {
    running?.abort();
    const controller = new AbortController();
    running = controller;
    const status = el("span", { class: "toolbar", role: "status" }, badge("waiting", "info"));
    const progress = el("span", "mono muted");
    const cancel = el("button", { type: "button" }, "Cancel");
    const actions = el("span", "toolbar end", cancel);
    const output = well();
    cancel.addEventListener("click", () => controller.abort());
    fill(root, el("header", "toolbar", status, progress, actions), output);

    const started = performance.now();
    try {
      const response = await send(call, "invocations", controller.signal);
      const errorType = response.headers.get("x-amzn-errortype");
      const id = response.headers.get("x-amzn-requestid");
      fill(
        status,
        statusBadge({ status: response.status, errorType, durationMs: null }),
        errorType && badge(errorType, "error"),
      );
      if (id) actions.append(el("a", { class: "button", href: href("requests", { id }) }, "Open request"));
      await stream(response, output, (text) => setText(progress, `${text} · ${duration(performance.now() - started)}`));
    } catch (error) {
      if (!progress.textContent) fill(status);
      if (controller.signal.aborted) status.append(badge("cancelled", "warning"));
      else output.before(el("p", "callout error", messageOf(error)));
    }
    cancel.remove();
  }

  return { root, run };
}

async function stream(response: Response, output: HTMLElement, onProgress: (text: string) => void): Promise<void> {
  let chunks = 0;
  let characters = 0;
  let scrolling = false;
  onProgress("no body yet");
  for await (const chunk of textChunks(response)) {
    if (characters < SHOWN_CHARACTERS) {
      // Measuring forces a layout, so it happens once a frame at most.
      if (!scrolling && output.scrollHeight - output.scrollTop - output.clientHeight < 40) {
        scrolling = true;
        requestAnimationFrame(() => {
          output.scrollTop = output.scrollHeight;
          scrolling = false;
        });
      }
      output.append(chunk.slice(0, SHOWN_CHARACTERS - characters));
    }
    characters += chunk.length;
    onProgress(`${counted(++chunks, "chunk")}${characters > SHOWN_CHARACTERS ? ", of which the start is shown" : ""}`);
  }
  if (chunks === 0) onProgress("no body");
  setText(output, indented(output.textContent));
}
