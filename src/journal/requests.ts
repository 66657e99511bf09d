import type { Filter } from "../api.js";
import { Bounded } from "../bounded.js";
import type { Events } from "../events.js";
import type { Exchange } from "./exchange.js";
import { matches } from "./filter.js";

const MAX_REQUESTS = 500;
const MAX_BYTES = 16 * 1024 * 1024;

/** The latest requests, those in flight included. */
export class Requests {
  readonly #exchanges = new Bounded<string, Exchange>(MAX_REQUESTS, MAX_BYTES);

  constructor(private readonly events: Events) {}

  open(exchange: Exchange): void {
    this.#exchanges.set(exchange.id, exchange);
  }

  close(exchange: Exchange): void {
    exchange.durationMs = exchange.elapsedMs;
    // One that began before a reset stays forgotten.
    if (this.#exchanges.get(exchange.id)) this.#exchanges.set(exchange.id, exchange, exchange.bytes);
    this.events.emit({ event: "request", ...exchange.summary() });
  }

  get(id: string): Exchange | undefined {
    return this.#exchanges.get(id);
  }

  list(filter: Filter = {}): Exchange[] {
    return this.#exchanges.values().filter(({ runtime, sessionId }) => matches(filter, runtime, sessionId));
  }

  clear(): void {
    this.#exchanges.clear();
  }
}
