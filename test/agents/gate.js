import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

/** Waits for the test to create `file`, if one is named. A stream held this way proves that nothing buffers it. */
export async function gateOpened(file) {
  while (file && !existsSync(file)) await delay(10);
}
