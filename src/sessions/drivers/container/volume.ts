// Session storage for containers.
import { EmulatorError } from "../../../errors.js";
import { type CliOptions, callCli } from "../cli.js";
import type { Storage } from "../driver.js";
import type { Workspace } from "../workspace.js";
import type { Engine } from "./engine.js";
import type { Image } from "./image.js";

const MOUNT_POINT = "agentcore-emu-storage";

/** `nocopy` keeps the image's own files and owner at that path out of the volume. */
export const mountFlags = (volume: string, path: string): string[] => ["--volume", `${volume}:${path}:nocopy`];

export async function createVolume(
  engine: Engine,
  image: Image,
  workspace: Workspace,
  label: string,
): Promise<Storage> {
  const name = workspace.newName("storage");
  const remove = async () => void (await callCli(engine.cli, ["volume", "rm", "--force", name]));
  const must = async (args: string[], options?: CliOptions) => {
    const { ok, problem } = await callCli(engine.cli, args, options);
    if (!ok) throw new EmulatorError("engine", `Could not make a volume for session storage: ${problem}`);
  };
  await must(["volume", "create", "--label", label, name]);

  // A new volume belongs to root. Podman hands it to the image's user by itself.
  if (engine.kind !== "podman" && !/^(root|0)?(:|$)/.test(image.facts.user)) {
    // The container never runs, so this works even for an image that has no shell and no chmod.
    const helper = [
      "--name",
      name,
      "--label",
      label,
      ...mountFlags(name, `/${MOUNT_POINT}`),
      image.reference,
      "unused",
    ];
    await must(["create", ...helper])
      .then(() => must(["cp", "-", `${name}:/`], { input: tarOfOpenFolder(MOUNT_POINT) }))
      .finally(() => callCli(engine.cli, ["rm", "--volumes", name]))
      .catch((error) => remove().then(() => Promise.reject(error)));
  }
  return { location: name, remove };
}

/** An archive of one empty folder that anyone may write to: a header block, then the two empty ones that end it. */
function tarOfOpenFolder(name: string): Buffer {
  const archive = Buffer.alloc(3 * 512);
  const field = { name: 0, mode: 100, checksum: 148, type: 156 };
  archive.write(`${name}/`, field.name);
  archive.write("0000777", field.mode);
  archive.write("5", field.type);
  archive.write(" ".repeat(8), field.checksum);
  const checksum = archive.reduce((sum, byte) => sum + byte, 0);
  archive.write(`${checksum.toString(8).padStart(6, "0")}\0`, field.checksum);
  return archive;
}
