import type { Filter } from "../api.js";

export function matches(filter: Filter, runtime: string | null, sessionId: string | null | undefined): boolean {
  return (
    (filter.runtime === undefined || filter.runtime === runtime) &&
    (filter.sessionId === undefined || filter.sessionId === sessionId)
  );
}
