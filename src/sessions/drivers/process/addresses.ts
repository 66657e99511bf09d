// Where one sandbox listens, as its shims tell it.

import { WINDOWS } from "../../../programs.js";
import type { Listener } from "../driver.js";
import { LOOPBACK } from "../ports.js";
import { signalGroups } from "../process-tree.js";
import type { Workspace } from "../workspace.js";
import type { ShimEvents } from "./shim-server.js";

const MAX_LISTENERS = 32;

export class Addresses implements ShimEvents {
  origin: string | undefined;
  /** Undefined until a shim has loaded. */
  asked: Listener[] | undefined;
  /** The open listeners that count as the contract's, newest last. */
  readonly #open = new Set<{ origin: string; pid: number }>();

  /** `assignedPort` is the value of `${port}`, where the agent was given it. */
  constructor(
    private readonly workspace: Workspace,
    private readonly contractPort: number,
    private readonly assignedPort: number | undefined,
  ) {
    this.#update();
  }

  onLoad(): void {
    this.asked ??= [];
  }

  onListen({ asked, bound, pid }: Parameters<ShimEvents["onListen"]>[0]): () => void {
    const port = asked.port === this.assignedPort ? this.contractPort : asked.port;
    const others = (this.asked ?? []).filter((known) => known.host !== asked.host || known.port !== port);
    this.asked = [...others, { host: asked.host, port }].slice(0, MAX_LISTENERS);
    if (port !== this.contractPort) return () => {};

    const listener = { origin: `http://${reachableHost(bound.host)}:${bound.port}`, pid };
    // Windows cannot find a process through a launcher that has died, so the server is guarded by its own id.
    const unguard = WINDOWS ? this.workspace.guard({ kind: "group", pid }) : undefined;
    this.#open.add(listener);
    this.#update();
    return () => {
      unguard?.();
      this.#open.delete(listener);
      this.#update();
    };
  }

  async killOrphanedServers(): Promise<void> {
    if (WINDOWS)
      await signalGroups(
        Array.from(this.#open, ({ pid }) => pid),
        "SIGKILL",
      );
  }

  #update(): void {
    const assigned = this.assignedPort === undefined ? undefined : `http://${LOOPBACK}:${this.assignedPort}`;
    this.origin = [...this.#open].at(-1)?.origin ?? assigned;
  }
}

const reachableHost = (host: string): string => (host === "::1" ? "[::1]" : LOOPBACK);
