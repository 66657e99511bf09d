import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, emulate, findingsOf, newSessionId, tempDir } from "../support/emulator.js";
import { describeOnBothDrivers } from "../support/engine.js";

const write = { write: { name: "note", text: "kept" } };
const read = { read: "note" };

/** Calls new sessions until one finds a sandbox waiting, ready, in the pool. */
async function pooledCall(emu, payload) {
  let last;
  const attempt = async () => {
    const session = newSessionId();
    last = { session, ...(await call(emu, payload, { session })) };
    return emu.requests().at(-1).start;
  };
  await expect.poll(attempt, { interval: 1500, timeout: 40_000 }).toBe("pooled");
  return last;
}

describeOnBothDrivers("versions and the pool", (probe) => {
  test("a redeploy leaves live sessions on the old version, then wipes their storage", async () => {
    const emu = await emulate({ runtimes: { agent: await probe({ sessionStorage: "/mnt/data" }) } });
    const [session, other] = [newSessionId(), newSessionId()];
    await call(emu, write, { session });
    expect((await emu.redeploy("agent")).version).toBe("2");

    expect((await call(emu, read, { session })).json).toMatchObject({ calls: 2, file: "kept" });
    await call(emu, {}, { session: other });
    expect(emu.sessions.list().map(({ version }) => version)).toEqual(["1", "2"]);
    await emu.sessions.expire({ runtime: "agent", id: session });
    expect((await call(emu, read, { session })).json).toMatchObject({ calls: 1, file: null });
  });

  test("a pooled sandbox serves one session, and a session that resumes with storage bypasses the pool", async () => {
    const emu = await emulate({ runtimes: { agent: await probe({ warmPool: 1, sessionStorage: "/mnt/data" }) } });
    const first = await pooledCall(emu, write);
    await emu.sessions.expire({ runtime: "agent", id: first.session });
    expect((await call(emu, read, { session: first.session })).json.file).toBe("kept");
    expect(emu.requests().at(-1).start).toBe("cold");

    await emu.redeploy("agent");
    const next = await pooledCall(emu, read);
    expect(next.json).toMatchObject({ calls: 1, file: null });
    expect(emu.sessions.list({ sessionId: next.session })[0].version).toBe("2");
  });
});

test("an agent that crashes at start is launched once for the pool and once for each call", async () => {
  const log = join(tempDir({ starts: "" }), "starts");
  const crash = `require("fs").appendFileSync(${JSON.stringify(log)}, "x"); process.exit(1)`;
  const emu = await emulate({ runtimes: { agent: { command: [process.execPath, "-e", crash], warmPool: 1 } } });
  await expect.poll(() => findingsOf(emu, "start-failed")).toHaveLength(1);
  await expect
    .poll(async () => (await call(emu)).status && findingsOf(emu, "start-failed")[0].count)
    .toBeGreaterThan(4);
  expect(readFileSync(log, "utf8").length).toBeLessThanOrEqual(emu.requests().length + 1);
});
