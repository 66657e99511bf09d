// The scriptable agent, but it ignores SIGTERM. With FLOOD=lines or FLOOD=endless-line it also prints without pause.
import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import "../../agents/probe.js";

process.removeAllListeners("SIGTERM").on("SIGTERM", () => console.error("ignoring SIGTERM"));

const chunk = { lines: "flood\n".repeat(1000), "endless-line": "x".repeat(100_000) }[process.env.FLOOD];
for (let written = 0; chunk && written < 200_000_000; written += chunk.length) {
  await (process.stdout.write(chunk) ? nextTurn() : once(process.stdout, "drain"));
}
if (chunk) console.log();
