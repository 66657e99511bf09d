// Base images made of this machine's own Node and Python, so that tests need no registry. Linux only.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { python } from "./python.js";

const run = promisify(execFile);
const TOOLS = "sh bash cat chmod env id ls mkdir rm sleep touch";
const NODE = realpathSync(process.execPath);
const REQUIREMENTS = readFileSync(join(import.meta.dirname, "../requirements.txt"), "utf8");

// Arguments: the CLI, the tag, the program to put on PATH and its name there, then further files and folders to copy.
const IMPORT = `set -euo pipefail
cli=$1 tag=$2 program=$3 name=$4
shift 4
"$cli" image inspect "$tag" >/dev/null 2>&1 && exit
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
mkdir "$root/bin" && mkdir -m 1777 "$root/tmp"
for tool in ${TOOLS}; do cp "$(type -P $tool)" "$root/bin"; done
ln -s "$program" "$root/bin/$name"
libraries=$(find "$root/bin" "$program" "$@" -type f \\( -name '*.so' -o -path '*/bin/*' \\) -print0 |
  { xargs -0 ldd 2>/dev/null || true; } | grep -oP '\\s\\K/\\S+(?= \\(0x)' | sort -u)
tar -cf "$root/image.tar" -C "$root" bin tmp
tar -rhf "$root/image.tar" --hard-dereference --exclude='*.opt-?.pyc' "$program" $libraries "$@" 2>/dev/null
"$cli" import "$root/image.tar" "$tag"`;

export const tagFor = (name, ...inputs) =>
  `localhost/agentcore-emu-test:${name}-${createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12)}`;

/** The names hold only once `nodeBase()` or `pythonBase()` has resolved. */
export const NODE_BASE = tagFor("node", IMPORT, NODE, process.version);
export const PYTHON_BASE = tagFor("python", IMPORT, REQUIREMENTS);

/** Parallel workers wait for the one that got there first. */
async function importOnce(cli, tag, ...contents) {
  const lock = join(tmpdir(), `emu-test-${cli}-${tag.split(":")[1]}.lock`);
  await run("flock", [lock, "bash", "-c", IMPORT, "bash", cli, tag, ...contents]);
  return tag;
}

/** An image with `node`, `sh`, `bash` and a few file tools. */
export const nodeBase = (cli = "docker") => importOnce(cli, NODE_BASE, NODE, "node");

/** An image with `python`, the same tools, and the `.venv`'s packages in `packages`, for PYTHONPATH. */
export async function pythonBase(cli = "docker") {
  const script = "import sysconfig as s; print(s.get_path('stdlib'), s.get_path('purelib'), sep='\\n')";
  const { stdout } = await run(python, ["-c", script]);
  const [stdlib, packages] = stdout
    .trim()
    .split("\n")
    .map((path) => realpathSync(path));
  const modules = readdirSync(stdlib).filter((name) => !/^(test|site-packages|idlelib|config-.*)$/.test(name));
  const contents = [...modules.map((name) => join(stdlib, name)), packages];
  return { tag: await importOnce(cli, PYTHON_BASE, realpathSync(python), "python", ...contents), packages };
}
