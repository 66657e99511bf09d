import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { agentFile } from "../support/agents.js";
import { call, emulate, newSessionId, PROBE_FILE, probe } from "../support/emulator.js";
import {
  containerProbe,
  describeOnBothDrivers,
  describeWithDocker,
  describeWithPodman,
  engine,
  imageOf,
} from "../support/engine.js";
import { describeWithPython } from "../support/python.js";
import { engineObjects, withEnv } from "./support.js";

async function expectSeparateFiles(emu) {
  const [first, second] = [newSessionId(), newSessionId()];
  const [writer, other] = await Promise.all([
    call(emu, { write: { name: "note", text: "mine" } }, { session: first }),
    call(emu, {}, { session: second }),
  ]);
  expect(other.json.instance).not.toBe(writer.json.instance);
  expect((await call(emu, { read: "note" }, { session: second })).json).toMatchObject({
    file: null,
    calls: 2,
    sessions: [second],
  });
  expect((await call(emu, { read: "note" }, { session: first })).json).toMatchObject({
    file: "mine",
    calls: 2,
    sessions: [first],
  });
}

describeOnBothDrivers("a session's sandbox", (agent, driver) => {
  test("runs beside another on the same hard-coded port, with its own memory and temp files", async () => {
    await expectSeparateFiles(await emulate({ runtimes: { agent: await agent() } }));
  });

  test("has no AWS credentials and none of the emulator's variables, and its own variables win", async () => {
    withEnv({ AWS_PROFILE: "mine", SOME_TOKEN: "secret" });
    const emu = await emulate({
      runtimes: { agent: await agent({ environmentVariables: { PYTHONUNBUFFERED: "0" } }) },
    });
    const { env } = (await call(emu, { env: true })).json;
    expect(env).toMatchObject({ AWS_EC2_METADATA_DISABLED: "true", PYTHONUNBUFFERED: "0" });
    for (const name of ["AWS_PROFILE", "SOME_TOKEN", "PORT"]) expect(env).not.toHaveProperty(name);
    for (const file of [env.AWS_CONFIG_FILE, env.AWS_SHARED_CREDENTIALS_FILE])
      expect(readFileSync(file, "utf8")).toBe("");
  });

  test("keeps sessionStorage to itself and across a stop, until a redeploy", async () => {
    // Containers run as a user who does not own a new volume.
    const asUser = driver === "container" ? await imageOf(PROBE_FILE, { user: "1000:1000" }) : {};
    const emu = await emulate({ runtimes: { agent: await agent({ sessionStorage: "/mnt/data", ...asUser }) } });
    const session = newSessionId();
    const before = (await call(emu, { write: { name: "note", text: "kept" }, env: true }, { session })).json;
    if (driver === "container") expect(before.env.AGENTCORE_EMU_SESSION_STORAGE).toBe("/mnt/data");
    expect((await call(emu, { read: "note" })).json.file).toBe(null);

    await emu.sessions.expire({ runtime: "agent", id: session });
    const after = (await call(emu, { read: "note" }, { session })).json;
    expect(after.instance).not.toBe(before.instance);
    expect(after.file).toBe("kept");

    await emu.redeploy("agent", { restartSessions: true });
    expect((await call(emu, { read: "note" }, { session })).json.file).toBe(null);
  });
});

describe("a process", () => {
  test("loses its temp folder when its session ends, and its storage when the emulator stops", async () => {
    const emu = await emulate({ runtimes: { agent: probe({ sessionStorage: "/mnt/data" }) } });
    const session = newSessionId();
    const { env } = (await call(emu, { env: true }, { session })).json;
    const exist = () => [env.TMPDIR, env.AGENTCORE_EMU_SESSION_STORAGE].map(existsSync);
    expect(exist()).toEqual([true, true]);
    await emu.sessions.expire({ runtime: "agent", id: session });
    await expect.poll(exist).toEqual([false, true]);
    await emu.stop();
    expect(exist()).toEqual([false, false]);
  });
});

describeWithDocker("a container", () => {
  test("runs an image by its id, capped as on AWS, and is published on loopback only", async () => {
    const runtime = await containerProbe();
    const emu = await emulate({ runtimes: { agent: runtime } });
    await call(emu);
    const [{ Config, HostConfig }] = JSON.parse(await engine("inspect", emu.sessions.list()[0].sandbox));
    expect(Config.Image).toMatch(/^sha256:/);
    expect(HostConfig.Memory).toBe(8 * 2 ** 30);
    expect(HostConfig.NanoCpus).toBe(Math.min(2, Number(await engine("info", "--format", "{{.NCPU}}"))) * 1e9);
    expect(HostConfig.PortBindings).toEqual({ "8080/tcp": [{ HostIp: "127.0.0.1", HostPort: expect.any(String) }] });
  });

  test("reaches the emulator at ${emulator.url}", async () => {
    const environmentVariables = { EMULATOR: "${emulator.url}" };
    const emu = await emulate({ runtimes: { agent: await containerProbe({ environmentVariables }) } });
    await call(emu);
    const request =
      "fetch(process.env.EMULATOR + '/_issuer/.well-known/openid-configuration').then((r) => console.log(r.status))";
    expect(await engine("exec", emu.sessions.list()[0].sandbox, "node", "-e", request)).toBe("200");
  });

  describeWithPython("of Python", () => {
    test("serves an unchanged BedrockAgentCoreApp", { timeout: 180_000 }, async () => {
      const emu = await emulate({ runtimes: { agent: { ...(await imageOf(agentFile("http_app.py"))), warmPool: 0 } } });
      expect((await call(emu, { prompt: "hello" })).status).toBe(200);
    });
  });
});

describeWithPodman("Podman", () => {
  test("gives two sessions two containers, each with /.dockerenv, and removes them", { timeout: 180_000 }, async () => {
    const emu = await emulate({ runtimes: { agent: await containerProbe() } });
    await expectSeparateFiles(emu);
    const [{ id, sandbox }] = emu.sessions.list();
    expect((await call(emu, { read: "/.dockerenv" }, { session: id })).json.file).toBe("");
    expect(await engineObjects(sandbox)).toHaveLength(2);
    await emu.stop();
    expect(await engineObjects(sandbox)).toEqual([]);
  });
});
