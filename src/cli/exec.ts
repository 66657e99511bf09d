import { constants } from "node:os";
import { isatty } from "node:tty";
import { execa } from "execa";
import { clientVariables, type KeyFlags } from "./client-variables.js";
import { type ClientFlags, ControlClient } from "./control-client.js";
import { printable } from "./terminal.js";

// The exit codes that a shell would give.
const NOT_RUNNABLE = 126;
const NOT_FOUND = 127;
const SIGNALLED = 128;

/** Resolves to the command's exit code. */
export async function exec(words: string[], flags: ClientFlags & KeyFlags & { intercept?: boolean }): Promise<number> {
  const client = new ControlClient(flags.url);
  const variables = Object.entries(await clientVariables(client, flags));
  const env = { ...process.env, ...Object.fromEntries(variables.map(([name, value]) => [name, value ?? undefined])) };
  const proxy = flags.intercept ? await (await import("../intercept/index.js")).intercept(client.url, env) : undefined;
  try {
    return await run(words, { ...env, ...proxy?.env });
  } finally {
    await proxy?.close();
  }
}

async function run([file = "", ...args]: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const child = execa(file, args, {
    env,
    extendEnv: false,
    stdio: "inherit",
    reject: false,
    forceKillAfterDelay: false,
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    // A terminal sends Ctrl-C to the command itself, and many programs take a second one for "abort".
    process.on(signal, () => (signal === "SIGINT" && isatty(0)) || child.kill(signal));
  }
  const { exitCode, signal, code, originalMessage = "" } = await child;
  if (exitCode !== undefined) return exitCode;
  if (signal) return SIGNALLED + constants.signals[signal];
  console.error(printable(`error: Cannot run "${file}": ${code === "ENOENT" ? "no such command" : originalMessage}.`));
  return code === "ENOENT" ? NOT_FOUND : NOT_RUNNABLE;
}
