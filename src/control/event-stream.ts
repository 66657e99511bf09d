import type { ServerResponse } from "node:http";
import type { Emulator } from "../api.js";
import type { EmulatorEvent } from "../records.js";

const MAX_UNREAD_BYTES = 8 * 1024 * 1024;

/** The emulator's events as SSE. A reader that falls far behind is cut off, so that it cannot grow our memory. */
export function streamEvents(emulator: Emulator, res: ServerResponse): void {
  const send = (event: EmulatorEvent) => {
    if (res.writableLength > MAX_UNREAD_BYTES) res.destroy();
    else res.write(`data: ${JSON.stringify(event)}\n\n`);
  };
  res.writeHead(200, { "content-type": "text/event-stream" });
  send(emulator.info());
  res.on("close", emulator.subscribe(send));
}
