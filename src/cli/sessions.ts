import type { SessionInfo } from "../records.js";
import { type ClientFlags, ControlClient } from "./control-client.js";
import { duration } from "./format.js";
import { jsonText, print, styleFor, table } from "./terminal.js";

const COLUMNS: Record<string, (session: SessionInfo) => string> = {
  RUNTIME: ({ runtime }) => runtime,
  SESSION: ({ id }) => id,
  ENDPOINT: ({ qualifier }) => qualifier,
  VERSION: ({ version }) => version,
  STATE: ({ state }) => state,
  CALLS: ({ calls }) => String(calls),
  AGE: ({ ageMs }) => duration(ageMs),
  "EXPIRES IN": ({ expiresInMs }) => duration(expiresInMs),
  SANDBOX: ({ sandbox }) => sandbox ?? "-",
};

export async function sessions(label: string | undefined, flags: ClientFlags): Promise<void> {
  const client = new ControlClient(flags.url);
  const live = await client.get<SessionInfo[]>("sessions", { runtime: await client.runtimeName(label) });
  if (flags.json) return print(jsonText(live, 2));
  if (live.length === 0) return print("No live sessions.");
  const rows = live.map((session) => Object.values(COLUMNS).map((cell) => cell(session)));
  print(...table([Object.keys(COLUMNS), ...rows], styleFor(process.stdout)));
}
