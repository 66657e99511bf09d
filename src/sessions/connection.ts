import type { Dispatcher, Pool } from "undici";
import type { Headers } from "../journal/exchange.js";
import { Preview } from "../journal/preview.js";
import { MAX_HEADER_BYTES } from "../platform/limits.js";
import type { Sandbox } from "./drivers/driver.js";

export interface ProbeRequest {
  method: "GET" | "POST";
  path: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface ProbeAnswer {
  status: number;
  headers: Headers;
  body: string;
}

/** Keep-alive HTTP to one sandbox. */
export class Connection {
  #current: { origin: string; pool: Pool } | undefined;

  private constructor(
    private readonly sandbox: Sandbox,
    private readonly PoolClass: typeof Pool,
  ) {}

  static async to(sandbox: Sandbox): Promise<Connection> {
    return new Connection(sandbox, (await import("undici/lib/dispatcher/pool.js")).default);
  }

  /** Throws while the agent has no address. */
  get pool(): Pick<Pool, "dispatch"> {
    const { origin } = this.sandbox;
    if (!origin) throw new Error("the agent is not listening");
    if (this.#current?.origin !== origin) {
      // A reloader has moved the agent. Calls to its old address may finish.
      this.#current?.pool.close(() => {});
      // The platform's own limits are enforced by the proxy; undici's would cut a call at 300 s.
      const options = { headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES };
      this.#current = { origin, pool: new this.PoolClass(origin, options) };
    }
    return this.#current.pool;
  }

  /** One of the platform's own small requests. */
  probe({ signal, ...request }: ProbeRequest): Promise<ProbeAnswer> {
    // The listener is removed again, or a deadline would keep the whole sandbox in memory until it fires.
    let inFlight: Dispatcher.DispatchController | undefined;
    let onAbort = () => {};
    return new Promise<ProbeAnswer>((resolve, reject) => {
      const head = { status: 0, headers: {} };
      const body = new Preview();
      const finish = () => resolve({ ...head, body: body.text });
      onAbort = () => {
        reject(signal.reason);
        inFlight?.abort(signal.reason);
      };
      signal.addEventListener("abort", onAbort);
      this.pool.dispatch(request, {
        onRequestStart(controller) {
          inFlight = controller;
          if (signal.aborted) onAbort();
        },
        onResponseStart: (_, status, headers) => Object.assign(head, { status, headers }),
        onResponseData(controller, chunk) {
          body.add(chunk);
          if (body.bytes === body.keptBytes) return;
          finish();
          controller.abort(new Error("enough was read"));
        },
        onResponseEnd: finish,
        onResponseError: (_, error) => reject(error),
      });
    }).finally(() => signal.removeEventListener("abort", onAbort));
  }

  close(): void {
    this.#current?.pool.destroy(() => {});
  }
}
