// Commands that we print for people to paste.
export const DEFAULT_PORT = 4810;
export const DEFAULT_URL = `http://127.0.0.1:${DEFAULT_PORT}`;

/** One word for a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A call to this program, started the way that this one was. */
export function ownCommand(words: string, url = DEFAULT_URL): string {
  const launcher = process.env.npm_command ? "npx " : "";
  return `${launcher}agentcore-emu ${words}${url === DEFAULT_URL ? "" : ` --url ${shellWord(url)}`}`;
}
