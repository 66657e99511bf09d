// Chooses the driver for a runtime's source, and owns all that the drivers make.
import type { ProcessSource, Source } from "../../config/types.js";
import { EmulatorError } from "../../errors.js";
import { attachArtifact } from "./attach.js";
import type { Artifact } from "./driver.js";
import { resolveProgram } from "./process/command.js";
import { ProcessDriver } from "./process/driver.js";
import { Workspace } from "./workspace.js";

export interface PrepareOptions {
  /** The runtime's name. */
  name: string;
  /** Runs instead of an image where no container engine answers. */
  fallback?: ProcessSource;
  onProgress(line: string): void;
  onNotice(message: string): void;
}

export class Drivers {
  readonly #workspace = new Workspace();
  readonly #processes = new ProcessDriver(this.#workspace);

  constructor(private readonly options: { containerNetwork?: string } = {}) {}

  /** Finds the command, or builds or pulls the image. Throws an EmulatorError that says what to mend. */
  async prepare(source: Source, options: PrepareOptions): Promise<Artifact> {
    if (source.type === "url") return attachArtifact(source, this.#workspace);
    if (source.type === "command") return this.#processArtifact(source, options.name);
    throw new EmulatorError("engine", `No container driver for ${this.options.containerNetwork}.`);
  }

  /** A new private folder, removed with the emulator however that ends. */
  async scratchDir(): Promise<string> {
    return this.#workspace.newFolder();
  }

  /** Removes whatever is left. */
  async close(): Promise<void> {
    await this.#workspace.close();
    await this.#processes.close();
  }

  #processArtifact(source: ProcessSource, name: string): Artifact {
    const program = resolveProgram(source, name);
    return {
      driver: "process",
      start: (spec) => this.#workspace.startSandbox(() => this.#processes.start(source, program, spec)),
      createStorage: () => this.#workspace.newStorageFolder(),
    };
  }
}
