import { devNull } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { python } from "../support/python.js";

/** Runs a script of this folder on JSON, for JSON. It sees no AWS settings but those in `env`. */
export async function runPython(script, input, env = {}) {
  const isolated = {
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: "true",
    SYSTEMROOT: process.env.SYSTEMROOT,
  };
  const options = { input: JSON.stringify(input), env: { ...isolated, ...env }, extendEnv: false };
  return JSON.parse((await execa(python, [join(import.meta.dirname, script)], options)).stdout);
}
