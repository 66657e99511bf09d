import type { EmulatorConfig } from "../config/input.js";
import { type ConfigSource, loadConfig } from "../config/load.js";
import { serve } from "../emulator.js";
import { EmulatorError } from "../errors.js";
import type { QuirkSettings } from "../quirks/catalogue.js";
import { Reporter } from "./reporter.js";
import { summary } from "./summary.js";

interface UpFlags {
  config?: string;
  image?: string;
  protocol?: string;
  port: number;
  host: string;
  auth?: "sigv4" | "jwt" | "none";
  env?: Record<string, string>;
  awsCredentials?: boolean;
  realIssuers?: boolean;
  strict?: boolean;
  quirk?: Partial<QuirkSettings>;
  watch?: boolean;
  keepSessions?: boolean;
  json?: boolean;
  untilStdinCloses?: boolean;
}

/** One Ctrl-C under npx arrives twice, so only a later signal means "do not wait". */
const IMPATIENCE_MS = 1000;

export async function up(command: string[], flags: UpFlags): Promise<void> {
  if (flags.keepSessions && !flags.watch) throw new EmulatorError("usage", "--keep-sessions needs --watch.");
  const source = configSource(command, flags);
  const reporter = new Reporter(flags.json === true);
  const stopRequest = stopRequested(flags);
  try {
    // A stop in mid-build does not wait: the engine's CLI ends with this process.
    const stop = await Promise.race([start(source, flags, reporter), stopRequest]);
    await stopRequest;
    await stop?.();
  } finally {
    await reporter.close();
  }
  process.exit(0);
}

/** Resolves, once requests are accepted, to the function that stops everything. */
async function start(source: ConfigSource, flags: UpFlags, reporter: Reporter): Promise<() => Promise<void>> {
  const { port, host, strict, quirk: quirks, auth, env, awsCredentials, realIssuers } = flags;
  const load = () => loadConfig(source, { strict, quirks, auth, env, awsCredentials, realIssuers });
  const config = await load();
  const service = await serve(config, { port, host, token: process.env.AGENTCORE_EMU_TOKEN, onEvent: reporter.report });
  const watcher = flags.watch
    ? await (await import("./watch/redeployer.js")).Redeployer.start(service, config, {
        load,
        restartSessions: !flags.keepSessions,
        notify: (message) => reporter.report({ event: "notice", message }),
      })
    : undefined;
  reporter.open(service.info(), summary(service.info(), config, host, reporter.style));
  return async () => {
    await watcher?.close();
    await service.stop();
  };
}

function configSource(command: string[], { config, image, protocol }: UpFlags): ConfigSource {
  const cwd = process.cwd();
  if (command.length > 0 && !process.argv.includes("--")) {
    const advice = "Name a config file with -c FILE, or put an agent's command after --.";
    throw new EmulatorError("usage", `Unexpected argument "${command[0]}". ${advice}`);
  }
  if (command.length > 0 && (image ?? config) !== undefined) {
    throw new EmulatorError("usage", "Give only one of -c FILE, --image IMAGE and -- COMMAND.");
  }
  if (command.length > 0 || image !== undefined) {
    // The loader checks the protocol, as it would a file's.
    const agent = { protocol, ...(image === undefined ? { command } : { image }) };
    return { cwd, inline: { runtimes: { agent } } as EmulatorConfig };
  }
  if (protocol !== undefined) {
    throw new EmulatorError("usage", "--protocol needs --image IMAGE or -- COMMAND. In a file, set `protocol`.");
  }
  return config === undefined ? { cwd, discover: true } : { cwd, file: config };
}

function stopRequested({ untilStdinCloses }: UpFlags): Promise<undefined> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    const request = () => {
      firstAt ??= Date.now();
      if (Date.now() - firstAt > IMPATIENCE_MS) process.exit(1);
      resolve(undefined);
    };
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, request);
    if (untilStdinCloses) {
      const stop = () => resolve(undefined);
      // Unreferenced, so that an open stdin does not hold the process after a failed start. A file has no `unref`.
      process.stdin.on("end", stop).on("error", stop).resume().unref?.();
    }
  });
}
