export interface Timer {
  cancel(): void;
}

interface Pending {
  due: number;
  fire(): void;
  timeout: NodeJS.Timeout;
}

/** Runs with real time, and can jump ahead. Only differences between its readings mean anything. */
export class Clock {
  #offset = 0;
  readonly #pending = new Set<Pending>();

  now(): number {
    return performance.now() + this.#offset;
  }

  after(ms: number, callback: () => void): Timer {
    const cancel = () => {
      clearTimeout(timer.timeout);
      this.#pending.delete(timer);
    };
    const fire = () => {
      cancel();
      callback();
    };
    const timer: Pending = { due: this.now() + ms, fire, timeout: setTimeout(fire, ms).unref() };
    this.#pending.add(timer);
    return { cancel };
  }

  /** Fires timers in order, each at its own time, so that a timer which one of them sets takes part too. */
  advance(ms: number): void {
    const target = this.#offset + ms;
    for (let next = this.#earliest(); next && next.due <= performance.now() + target; next = this.#earliest()) {
      this.#offset = Math.max(this.#offset, next.due - performance.now());
      next.fire();
    }
    this.#offset = target;
    for (const timer of this.#pending) {
      clearTimeout(timer.timeout);
      timer.timeout = setTimeout(timer.fire, Math.max(0, timer.due - this.now())).unref();
    }
  }

  #earliest(): Pending | undefined {
    let earliest: Pending | undefined;
    for (const timer of this.#pending) if (!earliest || timer.due < earliest.due) earliest = timer;
    return earliest;
  }
}
