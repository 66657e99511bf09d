import { callCli } from "../cli.js";

/** Removes every container, then every volume, that has `label`. Never rejects: the engine may have gone. */
export async function removeLabelled(cli: string, label: string): Promise<void> {
  const list = async (...command: string[]) => {
    const { stdout } = await callCli(cli, [...command, "--quiet", "--filter", `label=${label}`], { timeout: 10_000 });
    return stdout.match(/\S+/g) ?? [];
  };
  const [containers, volumes] = await Promise.all([list("ps", "--all"), list("volume", "ls")]);
  if (containers.length > 0) await removeContainers(cli, containers);
  if (volumes.length > 0) await callCli(cli, ["volume", "rm", "--force", ...volumes]);
}

export async function removeContainers(cli: string, names: string[]): Promise<void> {
  // Podman's `rm --force` would first wait 10 s on an agent that ignores SIGTERM.
  await callCli(cli, ["kill", ...names], { timeout: 10_000 });
  await callCli(cli, ["rm", "--force", "--volumes", ...names], { timeout: 10_000 });
}
