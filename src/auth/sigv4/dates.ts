const BASIC_FORMAT = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/;

/** As in `20260610T180547Z`. */
export function formatAmzDate(time: number): string {
  return new Date(time).toISOString().replace(/[:-]|\.\d{3}/g, "");
}

/** NaN if the text is anything else. */
export function parseAmzDate(text: string): number {
  return BASIC_FORMAT.test(text) ? Date.parse(text.replace(BASIC_FORMAT, "$1-$2-$3T$4:$5:$6Z")) : Number.NaN;
}
