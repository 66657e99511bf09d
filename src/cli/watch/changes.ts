import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { watch } from "chokidar";
import type { Sources } from "./sources.js";

export interface Changes {
  /** The files whose content differs from when it was last taken. A file saved or generated unchanged is left out. */
  take(): Promise<string[]>;
  close(): Promise<void>;
}

export async function watchChanges(
  sources: Sources[],
  listeners: { touched(): void; failed(error: unknown): void },
): Promise<Changes> {
  const digests = new Map<string, string | undefined>();
  const touched = new Set<string>();
  const roots = [...new Set(sources.flatMap(({ roots }) => roots))];
  const watcher = watch(roots, {
    ignorePermissionErrors: true,
    ignored: (path, stats) =>
      stats !== undefined && !sources.some((it) => (stats.isDirectory() ? it.enters(path) : it.includes(path))),
  });
  watcher.on("error", listeners.failed).on("all", (event, path) => {
    if (!event.endsWith("Dir")) touched.add(path);
  });

  async function take(): Promise<string[]> {
    const files = [...touched];
    touched.clear();
    const changed = [];
    for (const file of files) {
      const digest = await digestOf(file);
      if (digest !== digests.get(file)) changed.push(file);
      digests.set(file, digest);
    }
    return changed;
  }

  if (roots.length > 0) await new Promise<void>((ready) => watcher.once("ready", ready));
  watcher.on("all", listeners.touched);
  await take();
  return { take, close: () => watcher.close() };
}

/** Undefined for a file that is gone. */
async function digestOf(file: string): Promise<string | undefined> {
  const hash = createHash("sha256");
  return pipeline(createReadStream(file), hash).then(
    () => hash.digest("hex"),
    () => undefined,
  );
}
