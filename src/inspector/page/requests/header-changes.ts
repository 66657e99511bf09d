/** `routine` is a drop that surprises nobody, such as that of `User-Agent`. */
const FATES = ["dropped", "changed", "passed", "injected", "routine"] as const;
export type Fate = (typeof FATES)[number];

export interface HeaderChange {
  name: string;
  fate: Fate;
  before: string | undefined;
  after: string | undefined;
}

/** What became of each header on its way through the platform, the most surprising first. */
export function headerChanges(
  sent: Record<string, string>,
  received: Record<string, string>,
  isRoutine: (name: string) => boolean,
): HeaderChange[] {
  const [from, to] = [new Map(Object.entries(sent)), new Map(Object.entries(received))];
  const fateOf = (name: string): Fate => {
    if (!from.has(name)) return "injected";
    if (!to.has(name)) return isRoutine(name) ? "routine" : "dropped";
    return from.get(name) === to.get(name) ? "passed" : "changed";
  };
  return [...new Set([...from.keys(), ...to.keys()])]
    .map((name) => ({ name, fate: fateOf(name), before: from.get(name), after: to.get(name) }))
    .sort((a, b) => FATES.indexOf(a.fate) - FATES.indexOf(b.fate));
}
