// The scriptable agent, with a child in its own process group, and a grandchild that has left that group.
import { spawn } from "node:child_process";
import { once } from "node:events";

const STAY = "process.on('SIGTERM', () => {}); setTimeout(() => {}, 120_000);";
const child = spawn(process.execPath, [
  "-e",
  `${STAY} console.log(child_process.spawn(process.execPath, ["-e", "${STAY}"], { detached: true }).pid)`,
]);
const [grandchild] = await once(child.stdout, "data");
process.env.FAMILY = JSON.stringify([process.pid, child.pid, Number(grandchild)]);
await import("../../agents/probe.js");
