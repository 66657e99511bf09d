// What the driver and the shims say to each other. sitecustomize.py follows the same rules.
import type { Listener } from "../driver.js";

/** Holds the emulator's report port, the sandbox's key and the ports to move, joined by spaces. */
export const SHIM_VARIABLE = "AGENTCORE_EMU_SHIM";

/**
 * Sent as one line of JSON on a loopback connection of its own. Without `listen`, it only says that a shim loaded.
 * With it, the connection stays open for as long as the listener does, so a dead agent's port is never used.
 */
export interface Report {
  key: string;
  listen?: { asked: Listener; bound: Listener; pid: number };
}
