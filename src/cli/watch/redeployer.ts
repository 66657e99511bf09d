import { relative } from "node:path";
import type { Config } from "../../config/types.js";
import type { Service } from "../../emulator.js";
import { messageOf } from "../../errors.js";
import { type Changes, watchChanges } from "./changes.js";
import { namedFiles, type Sources, sourcesOf } from "./sources.js";

/** Editors and formatters save in bursts. */
const QUIET_MS = 200;

interface WatchOptions {
  load(): Promise<Config>;
  restartSessions: boolean;
  notify(message: string): void;
}

/** Turns edits into reloads and redeploys, one at a time. */
export class Redeployer {
  #changes: Changes | undefined;
  #sources = new Map<string, Sources>();
  #configFiles: string[] = [];
  /** A config whose agent would not start is tried again on any edit, since the mend may be in the source. */
  #reloadOwed = false;
  #editedDuringReload: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #work = Promise.resolve();
  #closed = false;

  private constructor(
    private readonly service: Service,
    private readonly options: WatchOptions,
  ) {}

  static async start(service: Service, config: Config, options: WatchOptions): Promise<Redeployer> {
    const redeployer = new Redeployer(service, options);
    redeployer.#work = redeployer.#watch(config);
    await redeployer.#work;
    options.notify("Watching the config and the agents' source.");
    return redeployer;
  }

  /** Does not wait for a build that is under way. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    await this.#changes?.close();
  }

  async #watch(config: Config): Promise<void> {
    this.#configFiles = config.files;
    this.#sources = new Map(
      config.runtimes.map((it) => [it.name, sourcesOf(it, this.service.runtime(it.name).driver)]),
    );
    const previous = this.#changes;
    this.#changes = await watchChanges([namedFiles(config.files), ...this.#sources.values()], {
      touched: () => {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => {
          this.#work = this.#work.then(() => this.#apply());
        }, QUIET_MS);
      },
      failed: (error) => this.options.notify(`Some edits may go unseen: ${messageOf(error)}`),
    });
    this.#editedDuringReload = (await previous?.take()) ?? [];
    await previous?.close();
  }

  async #apply(): Promise<void> {
    const { restartSessions } = this.options;
    const changed = [...this.#editedDuringReload.splice(0), ...((await this.#changes?.take()) ?? [])];
    const isConfig = (file: string) => this.#configFiles.includes(file);
    if (changed.some(isConfig) || (this.#reloadOwed && changed.length > 0)) {
      await this.#attempt("the config was not reloaded, and the last good one still serves", async () => {
        const config = await this.options.load();
        this.#reloadOwed = true;
        await this.service.reload(config, { restartSessions });
        this.#reloadOwed = false;
        await this.#watch(config);
        return `Reloaded the config: serving ${config.runtimes.map(({ name }) => name).join(", ")}.`;
      });
    }
    for (const [name, sources] of this.#sources) {
      const file = changed.find((path) => !isConfig(path) && sources.includes(path));
      if (file === undefined) continue;
      // A process starts from the folder as it is now.
      const isProcess = this.service.runtime(name).driver === "process";
      const left = isProcess
        ? "its live sessions run on, but new ones will fail"
        : "its last good version still serves";
      await this.#attempt(`${name} was not redeployed, and ${left}`, async () => {
        await this.service.redeploy(name, { restartSessions, verify: true });
        return `Redeployed ${name} as version ${this.service.runtime(name).version}: ${relative(".", file)} changed.`;
      });
    }
  }

  async #attempt(otherwise: string, action: () => Promise<string>): Promise<void> {
    if (this.#closed) return;
    const message = await action().catch((error) => `After that edit ${otherwise}.\n${messageOf(error)}`);
    if (!this.#closed) this.options.notify(message);
  }
}
