import { execFileSync } from "node:child_process";

// The CLI, the shims and the inspector page are tested as they ship.
export default function setup() {
  execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" });
}
