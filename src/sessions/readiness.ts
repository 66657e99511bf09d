import { setTimeout as delay } from "node:timers/promises";
import { diagnoseExitAtStart, diagnoseLoopbackBind, diagnoseStall } from "../diagnose/start.js";
import { PlatformError } from "../platform/errors.js";
import { HEALTH_CHECK_FAILED, START_FAILED, startTimedOut } from "../platform/messages.js";
import { protocols } from "../protocols/index.js";
import { type Diagnosis, explain } from "../quirks/finding-catalogue.js";
import type { Agent } from "./agent.js";
import type { ProbeAnswer } from "./connection.js";
import type { DriverKind, Exit } from "./drivers/driver.js";
import { getPing, parsePing } from "./ping.js";

const EVIDENCE_LINES = 20;
/** How often a start that drags on is looked into, so that its cause is shown long before the deadline. */
const LOOK_EVERY_MS = 2000;

/** A process stands for a code deployment. */
export const PLATFORM_STARTUP_SECONDS: Record<DriverKind, number> = { container: 120, process: 30, attach: 30 };

/** Polls `/ping`, in real time, until the agent is ready. Otherwise reports why and throws the platform's error. */
export async function awaitReadiness(agent: Agent, stopping: AbortSignal): Promise<ProbeAnswer> {
  const { runtime, sandbox, driver } = agent;
  const seconds = runtime.startupTimeout ?? PLATFORM_STARTUP_SECONDS[driver];
  const startedAt = performance.now();
  let exit: Exit | undefined;
  void sandbox.exited.then((value) => {
    exit = value;
  });

  let ping: ProbeAnswer | undefined;
  let reported: Diagnosis | undefined;
  const report = (diagnosis: Diagnosis) => {
    if (diagnosis.id !== reported?.id) agent.report(diagnosis);
    reported = diagnosis;
    return { explanation: explain(diagnosis) };
  };
  const look = async () => {
    const listeners = await sandbox.listeners();
    stopping.throwIfAborted();
    return diagnoseStall({ runtime, driver, seconds, listeners, ping, output: agent.output.lastLines(EVIDENCE_LINES) });
  };

  for (let nextLook = LOOK_EVERY_MS; ; ) {
    stopping.throwIfAborted();
    if (exit) {
      const diagnosis = diagnoseExitAtStart(exit, agent.output.lastLines(EVIDENCE_LINES));
      throw new PlatformError("RuntimeClient", START_FAILED, report(diagnosis));
    }
    const elapsed = performance.now() - startedAt;
    const left = Math.ceil(seconds * 1000 - elapsed);
    if (left <= 0) {
      const { diagnosis } = await look();
      throw new PlatformError("RuntimeClient", ping ? HEALTH_CHECK_FAILED : startTimedOut(seconds), report(diagnosis));
    }
    if (elapsed >= nextLook && !reported) {
      nextLook = elapsed + LOOK_EVERY_MS;
      const { diagnosis, certain } = await look();
      if (certain) report(diagnosis);
      else if (diagnosis.id === "wrong-port") agent.report({ ...diagnosis, severity: "info" });
    }

    if (sandbox.origin) {
      ping = await getPing(agent.connection, runtime, AbortSignal.timeout(left)).catch(() => ping);
      if (ping && protocols[runtime.protocol].isReady(ping.status)) return await noteFlaws(agent, ping);
    }
    // Waiting for an address costs nothing. A ping costs the starting agent CPU, so pings thin out as time passes.
    await delay(sandbox.origin ? Math.min(5 + elapsed / 50, 250) : 2);
  }
}

async function noteFlaws(agent: Agent, ping: ProbeAnswer): Promise<ProbeAnswer> {
  const { runtime } = agent;
  if (runtime.protocol !== "MCP" && !parsePing(ping)) {
    const message = `GET /ping answered 200, but its body has no status of Healthy or HealthyBusy: ${ping.body.slice(0, 200)}`;
    agent.report({ id: "ping-missing", severity: "warning", message, key: "body" });
  }
  // A container that answers cannot be on loopback, and asking would cost a call to the engine.
  const loopback =
    agent.driver === "process" && diagnoseLoopbackBind(runtime, "process", await agent.sandbox.listeners());
  if (loopback) agent.report(loopback);
  return ping;
}
