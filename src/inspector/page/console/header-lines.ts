const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*([\t -~]*)$/;

export function formatHeaderLines(headers: Record<string, string>): string {
  return Object.entries(headers)
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
}

/** Reads one `Name: value` a line. Names become lower case, and the values of a repeated name are joined. */
export function parseHeaderLines(text: string): Record<string, string> {
  const headers = new Headers();
  for (const [index, line] of text.split("\n").entries()) {
    if (line.trim() === "") continue;
    const [, name, value] = HEADER_LINE.exec(line.trim()) ?? [];
    if (name === undefined || value === undefined) {
      throw new Error(`Line ${index + 1} of the headers should read "Name: value", in ASCII.`);
    }
    headers.append(name, value);
  }
  return Object.fromEntries(headers);
}
