import { accessSync, constants } from "node:fs";
import { basename, delimiter, resolve } from "node:path";
import { isFile } from "./paths.js";

export const WINDOWS = process.platform === "win32";

/** The program's absolute path, found as a shell in `cwd` would find it. */
export function findProgram(program: string, cwd: string, path = process.env.PATH ?? ""): string | undefined {
  const folders = isPath(program) ? [""] : path.split(delimiter).filter(Boolean);
  return folders
    .flatMap((folder) => spellings(program).map((name) => resolve(cwd, folder.replaceAll('"', ""), name)))
    .find(isRunnable);
}

export const isPath = (program: string): boolean => basename(program) !== program;

export function isRunnable(path: string): boolean {
  if (!isFile(path)) return false;
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Windows runs a file by its ending. The `npx` beside `npx.cmd` is a script for other systems. */
function spellings(program: string): string[] {
  if (!WINDOWS) return [program];
  const endings = (process.env.PATHEXT ?? ".COM;.EXE;.BAT;.CMD").split(";").filter(Boolean);
  const hasEnding = endings.some((ending) => program.toUpperCase().endsWith(ending.toUpperCase()));
  return hasEnding ? [program] : endings.map((ending) => program + ending);
}
