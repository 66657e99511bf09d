// The driver that runs an agent as a process on this machine.
import { copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { assetPath } from "../../../assets.js";
import type { ProcessSource } from "../../../config/types.js";
import { EmulatorError, messageOf } from "../../../errors.js";
import { findProgram } from "../../../programs.js";
import { Child } from "../child.js";
import type { Sandbox, SandboxSpec } from "../driver.js";
import type { Environment } from "../environment.js";
import { type ClaimedPort, candidatePort, claimPort } from "../ports.js";
import { removeFolder } from "../watchdog/leftovers.js";
import type { Workspace } from "../workspace.js";
import { Addresses } from "./addresses.js";
import { agentEnvironment, type ShimFiles, shimLoaders } from "./environment.js";
import { ProcessSandbox } from "./sandbox.js";
import { ShimServer } from "./shim-server.js";

const PORT_PLACEHOLDER = "${port}";
const PYTHON_SHIM = "sitecustomize.py";

export class ProcessDriver {
  #shimServer: Promise<ShimServer> | undefined;
  #pythonFolder: string | undefined;

  constructor(private readonly workspace: Workspace) {}

  /** `program` is where the command's first word was found on the emulator's own PATH. */
  async start(source: ProcessSource, program: string, spec: SandboxSpec): Promise<Sandbox> {
    const { command, cwd } = source;
    const { workspace } = this;
    this.#shimServer ??= ShimServer.start();
    const shimServer = await this.#shimServer;
    const shimFiles = this.#shimFiles();
    const tempFolder = workspace.newFolder();
    const { own, claim } = await assignPort(command, spec);
    const addresses = new Addresses(workspace, spec.port, claim?.port);
    const { variables, unsubscribe } = shimServer.subscribe(spec.port, addresses);
    const cleanUp = () => {
      unsubscribe();
      claim?.release();
      return removeFolder(tempFolder);
    };

    const env = agentEnvironment({ ...source.variables, ...own }, tempFolder, spec.storage?.volume.location);
    const [word = "", ...args] = command.map((text) => text.replaceAll(PORT_PLACEHOLDER, String(claim?.port)));
    const file = (own.PATH && findProgram(word, cwd, own.PATH)) || program;
    try {
      const withShims = { ...env, ...shimLoaders(env, shimFiles), ...variables };
      const agent = await Child.launch(workspace, file, args, { cwd, env: withShims });
      return new ProcessSandbox(agent, { workspace, cwd, env, addresses, onLog: spec.onLog, cleanUp });
    } catch (error) {
      await cleanUp();
      throw new EmulatorError("artifact", `Could not run ${file} in ${cwd}: ${messageOf(error)}`);
    }
  }

  async close(): Promise<void> {
    await this.#shimServer?.then((server) => server.close());
  }

  /** Python runs a copy of its shim, because it writes a `__pycache__` beside whatever it imports. */
  #shimFiles(): ShimFiles {
    if (!this.#pythonFolder || !existsSync(join(this.#pythonFolder, PYTHON_SHIM))) {
      this.#pythonFolder = this.workspace.newFolder();
      copyFileSync(assetPath(`python-shim/${PYTHON_SHIM}`), join(this.#pythonFolder, PYTHON_SHIM));
    }
    return { nodeFile: assetPath("node-shim.cjs"), pythonFolder: this.#pythonFolder };
  }
}

/** Claims a port only for an agent that is told about it. The others let the system choose, through a shim. */
async function assignPort(command: string[], spec: SandboxSpec): Promise<{ own: Environment; claim?: ClaimedPort }> {
  const candidate = candidatePort();
  const own = spec.environment(candidate);
  const mention = new RegExp(`(?<!\\d)${candidate}(?!\\d)`);
  const isTold =
    command.some((word) => word.includes(PORT_PLACEHOLDER)) || Object.values(own).some((text) => mention.test(text));
  if (!isTold) return { own };
  const claim = await claimPort(candidate);
  return { own: claim.port === candidate ? own : spec.environment(claim.port), claim };
}
