import { readFileSync, type Stats, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { messageOf } from "../errors.js";
import { Place } from "./problems.js";

const MAX_BYTES = 1024 * 1024;

/** A file's text, or a problem: at `namedAt` if the file is missing, and otherwise in the file. */
export function readText(file: string, namedAt: Place): string | undefined {
  const { report } = namedAt;
  const place = new Place(report, { file });
  const stats = stat(file);
  if (!stats?.isFile()) {
    namedAt.problem(`${report.show(file)} ${stats ? "is not a file" : "does not exist"}. Check the path.`);
    return undefined;
  }
  report.files.add(file);
  if (stats.size > MAX_BYTES) {
    place.problem("The file is larger than the limit of 1 MB. Check that it is the right one.");
    return undefined;
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)).replace(/\r\n?/g, "\n");
  } catch (error) {
    place.problem(error instanceof TypeError ? "The file is not UTF-8 text. Save it as UTF-8." : messageOf(error));
    return undefined;
  }
}

/** Takes either kind of slash, since one config is shared between Windows and other systems. */
export function resolvePath(dir: string, path: string): string {
  return resolve(dir, path.replaceAll("\\", "/"));
}

export const isFile = (path: string) => stat(path)?.isFile() === true;
export const isFolder = (path: string) => stat(path)?.isDirectory() === true;

/** `dir`, then each folder above it, ending with the first for which `isLast` holds. */
export function upward(dir: string, isLast: (dir: string) => boolean = () => false): string[] {
  return isLast(dir) || dirname(dir) === dir ? [dir] : [dir, ...upward(dirname(dir), isLast)];
}

/** Undefined for a path that is missing, malformed or out of reach. */
export function stat(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
