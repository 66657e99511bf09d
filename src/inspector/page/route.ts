export const TABS = { requests: "Requests", sessions: "Sessions", findings: "Findings", console: "Console" } as const;
export type Tab = keyof typeof TABS;

/** Kept in the fragment, as in `#requests?id=...`, so that any view can be linked to and Back works. */
export interface Route {
  tab: Tab;
  params: URLSearchParams;
}

export interface View {
  root: HTMLElement;
  /** Called while the view is shown, after each change of the route or the store. */
  update(params: URLSearchParams): void;
  /** Single-key shortcuts, by `KeyboardEvent.key`. */
  keys?: Record<string, () => void>;
}

export function currentRoute(): Route {
  const [name = "", query] = location.hash.slice(1).split("?");
  return { tab: Object.hasOwn(TABS, name) ? (name as Tab) : "requests", params: new URLSearchParams(query) };
}

export function href(tab: Tab, params?: Record<string, string>): string {
  return params ? `#${tab}?${new URLSearchParams(params)}` : `#${tab}`;
}

/** Hands over parameters that fill in a form once, and takes them out of the address. */
export function consume(params: URLSearchParams): Record<string, string | undefined> {
  if (params.size > 0) history.replaceState(null, "", href(currentRoute().tab));
  return Object.fromEntries(params);
}
