import { EmulatorError } from "../../errors.js";
import type { ParsedFile } from "../document.js";

export function importProject({ file }: ParsedFile): never {
  throw new EmulatorError("config", `${file} cannot be imported yet.`);
}
