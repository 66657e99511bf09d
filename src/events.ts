import type { EmulatorEvent } from "./records.js";

export type Listener = (event: EmulatorEvent) => void;

export class Events {
  readonly #listeners = new Set<Listener>();

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: EmulatorEvent): void {
    for (const listener of this.#listeners) {
      try {
        listener(event);
      } catch (error) {
        // The listener's owner should see this; the request or session that was emitting should not.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }

  notice(message: string): void {
    this.emit({ event: "notice", message });
  }
}
