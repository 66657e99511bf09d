// Runs in the watchdog as well, so it keeps to Node's own modules.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

const TIMEOUT_MS = 20_000;

/** Removes every container, then every volume, that has `label`. Never rejects: the engine may have gone. */
export async function removeLabelled(cli: string, label: string): Promise<void> {
  const run = (...args: string[]) =>
    promisify(execFile)(cli, args, { timeout: TIMEOUT_MS, windowsHide: true }).then(
      ({ stdout }) => stdout.match(/\S+/g) ?? [],
      () => [],
    );
  const filter = ["--quiet", "--filter", `label=${label}`];
  const [containers, volumes] = await Promise.all([run("ps", "--all", ...filter), run("volume", "ls", ...filter)]);
  if (containers.length > 0) {
    await run("kill", ...containers); // Podman's `rm --force` would wait 10 s for each.
    await run("rm", "--force", "--volumes", ...containers);
  }
  if (volumes.length > 0) await run("volume", "rm", "--force", ...volumes);
}
