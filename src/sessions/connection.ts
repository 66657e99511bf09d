import type { Dispatcher, Pool } from "undici";
import { MAX_HEADER_BYTES } from "../platform/limits.js";
import type { Sandbox } from "./drivers/driver.js";

const MAX_PROBE_BYTES = 64 * 1024;

export interface ProbeRequest {
  method: "GET" | "POST";
  path: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface ProbeAnswer {
  status: number;
  headers: Dispatcher.ResponseData["headers"];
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
  get pool(): Pool {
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
  async probe(request: ProbeRequest): Promise<ProbeAnswer> {
    const { statusCode, headers, body } = await this.pool.request(request);
    let text = "";
    for await (const chunk of body.setEncoding("utf8")) {
      text += chunk;
      if (text.length > MAX_PROBE_BYTES) break;
    }
    return { status: statusCode, headers, body: text };
  }

  close(): void {
    this.#current?.pool.destroy(() => {});
  }
}
