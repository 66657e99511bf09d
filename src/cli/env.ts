import { clientVariables, type KeyFlags } from "./client-variables.js";
import { type ClientFlags, ControlClient } from "./control-client.js";
import { shellWord } from "./hints.js";
import { jsonText, print } from "./terminal.js";

const SHELLS = {
  sh: {
    set: (name, value) => `export ${name}=${shellWord(value)}`,
    unset: (name) => `unset ${name}`,
  },
  fish: {
    set: (name, value) => `set -gx ${name} '${value.replace(/['\\]/g, "\\$&")}'`,
    unset: (name) => `set -e ${name}`,
  },
  powershell: {
    // PowerShell takes typographic quotes for plain ones.
    set: (name, value) => `$env:${name} = '${value.replace(/['\u2018-\u201b]/g, "$&$&")}'`,
    unset: (name) => `$env:${name} = $null`,
  },
} satisfies Record<string, { set(name: string, value: string): string; unset(name: string): string }>;

export async function env(flags: ClientFlags & KeyFlags & { shell: keyof typeof SHELLS }): Promise<void> {
  const variables = await clientVariables(new ControlClient(flags.url), flags);
  if (flags.json) return print(jsonText(variables, 2));
  const { set, unset } = SHELLS[flags.shell];
  print(...Object.entries(variables).map(([name, value]) => (value === null ? unset(name) : set(name, value))));
}
