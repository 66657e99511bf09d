// Finds the program that a `command` names.
import { accessSync, constants, statSync } from "node:fs";
import { basename, delimiter, resolve } from "node:path";
import type { ProcessSource } from "../../../config/types.js";
import { EmulatorError } from "../../../errors.js";
import { WINDOWS } from "../process-tree.js";

/** The program's absolute path, found as a shell in `cwd` would find it. */
export function findProgram(program: string, cwd: string, path = process.env.PATH ?? ""): string | undefined {
  const folders = isPath(program) ? [""] : path.split(delimiter).filter(Boolean);
  return folders
    .flatMap((folder) => spellings(program).map((name) => resolve(cwd, folder.replaceAll('"', ""), name)))
    .find(isRunnable);
}

export function resolveProgram({ command: [program = ""], cwd }: ProcessSource, runtime: string): string {
  const refuse = (reason: string) => new EmulatorError("artifact", `Runtime ${runtime} cannot start: ${reason}`);
  if (!statOf(cwd)?.isDirectory()) throw refuse(`its working folder ${cwd} does not exist. Check \`cwd\`.`);
  const found = findProgram(program, cwd);
  if (found) return found;

  const local = resolve(cwd, program);
  if (statOf(local)?.isFile()) {
    const fix = isRunnable(local) ? `Write it as ./${program}.` : "Put its interpreter first, or make it executable.";
    throw refuse(`${local} is a file, but not a command. ${fix}`);
  }
  if (isPath(program)) throw refuse(`the command ${local} was not found. Check \`command\` and \`cwd\`.`);
  const other = program === "python" ? "python3" : program === "python3" ? "python" : undefined;
  const fix = other && findProgram(other, cwd) ? `Use "${other}", which is.` : "Install it, or give its full path.";
  throw refuse(`the command "${program}" was not found on PATH. ${fix}`);
}

const isPath = (program: string): boolean => basename(program) !== program;

/** Windows runs a file by its ending. The `npx` beside `npx.cmd` is a script for other systems. */
function spellings(program: string): string[] {
  if (!WINDOWS) return [program];
  const endings = (process.env.PATHEXT ?? ".COM;.EXE;.BAT;.CMD").split(";").filter(Boolean);
  const hasEnding = endings.some((ending) => program.toUpperCase().endsWith(ending.toUpperCase()));
  return hasEnding ? [program] : endings.map((ending) => program + ending);
}

function statOf(path: string) {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined; // A file where a folder should be, or a folder that may not be entered.
  }
}

function isRunnable(path: string): boolean {
  if (!statOf(path)?.isFile()) return false;
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
