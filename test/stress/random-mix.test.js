import fc from "fast-check";
import { expect, test } from "vitest";
import { isAlive } from "../support/cli.js";
import { call, emulate, SESSION_HEADER } from "../support/emulator.js";
import { describeOnBothDrivers, engine } from "../support/engine.js";

const SESSIONS = ["a", "b", "c", "d"].map((letter) => letter.repeat(36));
const gone = (error) => expect(error.code).toBe("not-found");

const ACTIONS = {
  call: (emu, session) => call(emu, {}, { session }),
  exit: (emu, session) => call(emu, { exit: 1 }, { session }),
  stop: (emu, session) =>
    emu.fetch("/runtimes/agent/stopruntimesession", { method: "POST", headers: { [SESSION_HEADER]: session } }),
  crash: (emu, id) => emu.sessions.crash({ runtime: "agent", id }).catch(gone),
  redeploy: (emu) => emu.redeploy("agent"),
  advance: (emu) => emu.clock.advance(600),
};
const action = fc.constantFrom("call", "call", "call", "call", ...Object.keys(ACTIONS));
const burst = fc.array(fc.tuple(action, fc.constantFrom(...SESSIONS)), { minLength: 2, maxLength: 6 });

describeOnBothDrivers("a seeded random mix of calls, stops, crashes, redeploys and clock advances", (probe, driver) => {
  test("keeps sessions apart, answers every call and leaks nothing", async () => {
    const settings = { warmPool: 1, sessionStorage: "/mnt/data" };
    const emu = await emulate({ maxSessions: 3, runtimes: { agent: await probe(settings) } });
    const sandboxes = new Set();
    emu.subscribe(() => {
      for (const { sandbox } of emu.sessions.list()) if (sandbox) sandboxes.add(sandbox);
    });

    let served = 0;
    for (const actions of fc.sample(burst, { seed: 20261225, numRuns: driver === "process" ? 40 : 12 })) {
      const run = async ([name, session]) => {
        const answer = await ACTIONS[name](emu, session);
        if (name !== "call") return;
        expect([200, 402, 424]).toContain(answer.status);
        if (answer.status !== 200 || !answer.json) return;
        expect(answer.json.sessions).toEqual([session]);
        served++;
      };
      await Promise.all(actions.map(run));
    }
    expect(served).toBeGreaterThan(5);
    expect(emu.requests().filter(({ durationMs }) => durationMs === null)).toEqual([]);

    // Ending the sessions must be enough, with no help from the sweep that a stop makes.
    await emu.reset();
    const containers = driver === "container" ? await engine("ps", "--all", "--format", "{{.Names}}") : "";
    const exists = (name) =>
      driver === "container" ? containers.includes(name) : isAlive(Number(name.replace(/\D/g, "")));
    expect(sandboxes.size).toBeGreaterThan(3);
    expect([...sandboxes].filter(exists)).toEqual([]);
  }, 180_000);
});
