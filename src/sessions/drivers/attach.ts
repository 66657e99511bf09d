// The driver for an agent that the user started. A sandbox is only a claim on it, so nothing is ever killed.
import type { AttachSource } from "../../config/types.js";
import type { Artifact, Exit, Sandbox } from "./driver.js";
import type { Workspace } from "./workspace.js";

export function attachArtifact({ url }: AttachSource, workspace: Workspace): Artifact {
  return { driver: "attach", start: async () => attachTo(url), createStorage: () => workspace.newStorageFolder() };
}

function attachTo(origin: string): Sandbox {
  let detach: (exit: Exit) => void;
  const exited = new Promise<Exit>((resolve) => {
    detach = resolve;
  });
  const stop = () => {
    detach({ code: 0, signal: null, forced: false });
    return exited;
  };
  return { name: origin, origin, exited, listeners: async () => undefined, stop, kill: stop };
}
