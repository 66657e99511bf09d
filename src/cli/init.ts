import { constants, copyFileSync } from "node:fs";
import { join } from "node:path";
import { assetPath } from "../assets.js";

export async function init(options: { cwd: string; pytest?: boolean; force?: boolean; json?: boolean }): Promise<void> {
  copyFileSync(assetPath("conftest.py"), join(options.cwd, "conftest.py"), options.force ? 0 : constants.COPYFILE_EXCL);
}
