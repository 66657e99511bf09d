/** How long an agent has between SIGTERM and SIGKILL. */
export const GRACE_MS = 2000;

/** Leaves no timer behind, so it never holds the process open for longer than it must. */
export function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    // After a stall, timers run before I/O: give what has already happened one turn to be noticed.
    const timer = setTimeout(() => setImmediate(resolve, false), ms);
    const settled = () => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(settled, settled);
  });
}
