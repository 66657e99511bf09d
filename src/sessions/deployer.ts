import type { Credentials } from "../auth/types.js";
import type { Config, RuntimeConfig } from "../config/types.js";
import { diagnoseImage } from "../diagnose/image.js";
import { EmulatorError, messageOf } from "../errors.js";
import type { Events } from "../events.js";
import type { Journal } from "../journal/journal.js";
import { DEFAULT_ENDPOINT } from "../platform/contract.js";
import { PlatformError } from "../platform/errors.js";
import { QUIRKS } from "../quirks/catalogue.js";
import { Deployment } from "./deployment.js";
import type { Artifact, DriverKind, HostRoute } from "./drivers/driver.js";
import type { Drivers } from "./drivers/index.js";
import { variableSecrets } from "./environment.js";

const DRIVER_OF_SOURCE = { command: "process", image: "container", build: "container", url: "attach" } as const;

export interface DeployerParts {
  drivers: Drivers;
  journal: Journal;
  events: Events;
  /** The emulator's address for sandboxes that reach it by this route, or over its own loopback. */
  emulatorUrl(route: HostRoute | undefined): Promise<string>;
  credentialsFor(runtime: RuntimeConfig): () => Credentials | undefined;
}

/** Turns a runtime's config into a version that is ready to serve. */
export class Deployer {
  constructor(private readonly parts: DeployerParts) {}

  /** With `verify`, the version must start once. Throws `EmulatorError`. */
  async prepare(config: Config, runtime: RuntimeConfig, version: number, verify: boolean): Promise<Deployment> {
    const { drivers, events } = this.parts;
    const artifact = await drivers.prepare(runtime.source, {
      name: runtime.name,
      fallback: runtime.fallbackSource,
      onProgress: (line) => events.emit({ event: "build", runtime: runtime.name, line }),
      onNotice: (message) => events.notice(message),
    });
    this.#judgeImage(runtime, artifact);
    const deployment = await this.#deployment(config, runtime, version, artifact);
    if (verify) await trialStart(deployment);
    return deployment;
  }

  /** A project that was written for AWS may hold a runtime that cannot run here. The others still serve. */
  async prepareOrMark(config: Config, runtime: RuntimeConfig, version = 1): Promise<Deployment> {
    try {
      return await this.prepare(config, runtime, version, false);
    } catch (error) {
      if (!runtime.isOptional || !(error instanceof EmulatorError)) throw error;
      const { message } = error;
      this.parts.journal.findings.report({
        id: "start-failed",
        runtime: runtime.name,
        message,
        fix: "Mend that, and redeploy.",
      });
      return this.#deployment(
        config,
        runtime,
        version,
        unavailable(DRIVER_OF_SOURCE[runtime.source.type], error),
        message,
      );
    }
  }

  async #deployment(config: Config, runtime: RuntimeConfig, version: number, artifact: Artifact, error?: string) {
    const { journal, emulatorUrl, credentialsFor } = this.parts;
    for (const [name, value] of variableSecrets(runtime)) journal.masker.add(value, name);
    return new Deployment({
      config,
      runtime,
      version,
      artifact,
      error,
      journal,
      emulatorUrl: await emulatorUrl(artifact.hostRoute),
      credentials: credentialsFor(runtime),
    });
  }

  #judgeImage(runtime: RuntimeConfig, { image }: Artifact): void {
    if (!image) return;
    if (runtime.quirks["require-arm64"] && image.architecture !== "arm64") {
      const refusal = `Architecture incompatible for uri '${image.name}'. Supported platforms: [arm64]`;
      throw new EmulatorError("artifact", `${runtime.name}: ${refusal}\n${QUIRKS["require-arm64"].fix}`);
    }
    for (const diagnosis of diagnoseImage(image)) {
      this.parts.journal.findings.report({ ...diagnosis, runtime: runtime.name });
    }
  }
}

function unavailable(driver: DriverKind, error: Error): Artifact {
  return { driver, start: () => Promise.reject(error), createStorage: () => Promise.reject(error) };
}

async function trialStart(deployment: Deployment): Promise<void> {
  const agent = deployment.launch(DEFAULT_ENDPOINT);
  try {
    await agent.ready;
  } catch (error) {
    const cause = (error instanceof PlatformError && error.explanation?.message) || messageOf(error);
    throw new EmulatorError("artifact", `The new version of ${deployment.runtime.name} does not start. ${cause}`);
  } finally {
    await deployment.release(agent, "kill");
  }
}
