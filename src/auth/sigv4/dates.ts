const BASIC_FORMAT = /^\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3])[0-5]\d[0-5]\dZ$/;

/** As in `20260610T180547Z`. */
export function formatAmzDate(time: number): string {
  return new Date(time).toISOString().replace(/[:-]|\.\d{3}/g, "");
}

/** NaN if the text is anything else. */
export function parseAmzDate(text: string): number {
  const part = (start: number, length = 2) => Number(text.slice(start, start + length));
  return BASIC_FORMAT.test(text) ? Date.UTC(part(0, 4), part(4) - 1, part(6), part(9), part(11), part(13)) : Number.NaN;
}
