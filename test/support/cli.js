import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { tempDir } from "./emulator.js";

export const ROOT = join(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/cli.cjs");

/** This process's variables, without those that would steer an AWS client, npm or the CLI. */
export function cleanEnv(extra) {
  const kept = Object.entries(process.env).filter(([name]) => !/^(AWS_|AGENTCORE_EMU_|npm_command|VITEST)/.test(name));
  return { ...Object.fromEntries(kept), AWS_EC2_METADATA_DISABLED: "true", ...extra };
}

/**
 * Starts a program, by default in an empty folder, and stops it when the running test ends. `stdout` and `stderr` grow
 * as it prints; `ended` resolves to `{ code, signal, stdout, stderr }`. With `input`, stdin gets that and closes.
 */
export function start(file, args, { cwd = tempDir(), env, input } = {}) {
  const child = spawn(file, args, { cwd, env: cleanEnv(env) });
  const run = { child, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      run[name] += text;
    });
  }
  if (input !== undefined) child.stdin.end(input);
  run.ended = once(child, "close").then(([code, signal]) => ({ code, signal, stdout: run.stdout, stderr: run.stderr }));
  run.stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return run.ended;
  };
  onTestFinished(() => run.stop());
  return run;
}

export const startCli = (args, options) => start(process.execPath, [CLI, ...args], options);

/** Runs the built CLI to its end. */
export const runCli = (args, options) => startCli(args, options).ended;

/**
 * `agentcore-emu up` on a free port, once it is ready. Adds `url`, and `cli(args)` to run a command against it. Unless
 * `json` is false it runs with --json, and adds `ready` and `events()`.
 */
export async function up(args = [], { json = true, ...options } = {}) {
  const run = startCli(["up", "--port", "0", ...(json ? ["--json"] : []), ...args], options);
  const isReady = () => (json ? /\n/ : /Inspector: .*\n/).test(run.stdout);
  await vi.waitUntil(() => isReady() || run.child.exitCode !== null, { timeout: 50_000, interval: 10 });
  if (!isReady()) throw new Error(`up ended before it was ready:\n${(await run.ended).stderr}`);
  if (json) {
    run.events = () => run.stdout.split("\n").slice(0, -1).map(JSON.parse);
    [run.ready] = run.events();
  }
  run.url = json ? run.ready.url : /ready at (\S+)/.exec(run.stdout)[1];
  run.cli = (words, more) => runCli(words, { ...more, env: { AGENTCORE_EMU_URL: run.url, ...more?.env } });
  return run;
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export const hasProgram = (name) => !spawnSync(name, ["--version"]).error;

/** A project holding `files`, with this checkout installed as `agentcore-emu`. `env` puts its command on the PATH. */
export function installedProject(files) {
  const cwd = tempDir({ "package.json": '{ "private": true, "type": "module" }', ...files });
  const bin = join(cwd, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(ROOT, join(cwd, "node_modules/agentcore-emu"), "junction");
  symlinkSync(CLI, join(bin, "agentcore-emu"));
  return { cwd, env: { PATH: bin + delimiter + process.env.PATH } };
}
