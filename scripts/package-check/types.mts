// Compiled under `strict` as ESM and as CommonJS, in a project with no other package.
import { type Emulator, type EmulatorConfig, type Finding, startEmulator } from "agentcore-emu";

export async function findings(): Promise<Finding[]> {
  const config: EmulatorConfig = { runtimes: { agent: { protocol: "MCP", command: ["node", "agent.js"] } } };
  const emu: Emulator = await startEmulator(config);
  emu.faults.add({ runtime: "agent", kind: "latency", ms: 5 });
  // @ts-expect-error A latency needs its `ms`. This line would pass if the types had decayed to `any`.
  emu.faults.add({ runtime: "agent", kind: "latency" });
  return emu.findings();
}
