import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, start } from "../support/cli.js";
import { call, emulate, findingsOf, newSessionId, PROBE_FILE, probe, tempDir } from "../support/emulator.js";
import { describeWithPython, python } from "../support/python.js";
import { describeOnPosix, running, script } from "./support.js";

const PROBE = readFileSync(PROBE_FILE, "utf8");
const asgiApp = (version) => `import json, os, sys
async def app(scope, receive, send):
    body = json.dumps({"pid": os.getpid(), "version": ${version}, "mark": getattr(sys, "mark", None)})
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": body.encode()})
`;
const UVICORN = ["-m", "uvicorn", "app:app", "--port", "8080", "--lifespan", "off"];
const OFFLINE_NPM = { npm_config_offline: "true", npm_config_update_notifier: "false" };

/** Two sessions run at once, and the servers behind the launcher end with the emulator. */
async function expectTwoSessions(runtime) {
  const emu = await emulate({ runtimes: { agent: runtime } });
  const answers = await Promise.all([call(emu), call(emu)]);
  expect(answers.map(({ status }) => status)).toEqual([200, 200]);
  const pids = answers.map(({ json }) => json.pid);
  expect(running(pids)).toHaveLength(2);
  await emu.stop();
  await expect.poll(() => running(pids)).toEqual([]);
  return answers[0].json;
}

describeOnPosix("a Node agent that hard-codes 8080", () => {
  test("runs under npm start", async () => {
    const cwd = tempDir({ "package.json": '{"scripts":{"start":"node agent.mjs"}}', "agent.mjs": PROBE });
    await expectTwoSessions({ command: "npm start", cwd, environmentVariables: OFFLINE_NPM });
  });

  test("runs under npx tsx", async () => {
    const cwd = tempDir({ "package.json": "{}", "agent.mts": PROBE });
    symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
    await expectTwoSessions({ command: "npx --no tsx agent.mts", cwd, environmentVariables: OFFLINE_NPM });
  });

  test("is found on the agent's own PATH", async () => {
    const launcher = script("node", `LAUNCHER=own exec "${process.execPath}" "$@"`);
    const environmentVariables = { PATH: dirname(launcher) };
    const emu = await emulate({ runtimes: { agent: { command: ["node", PROBE_FILE], environmentVariables } } });
    expect((await call(emu, { env: true })).json.env.LAUNCHER).toBe("own");
  });

  test("runs where the package's path holds spaces and quotes", async () => {
    const home = join(tempDir(), `my "own" it's`);
    for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(home, name), { recursive: true });
    writeFileSync(
      join(home, "main.js"),
      `const emu = await (await import("./dist/index.js")).startEmulator(${JSON.stringify({ runtimes: { agent: probe() } })});
       console.log((await emu.fetch(emu.runtime("agent").url, { method: "POST", body: "{}" })).status);
       await emu.stop();`,
    );
    expect(await start(process.execPath, [join(home, "main.js")]).ended).toMatchObject({ code: 0, stdout: "200\n" });
  });
});

describe("a Node agent", () => {
  test("keeps its own NODE_OPTIONS", async () => {
    const cwd = tempDir({ "mine.cjs": "process.env.PRELOADED = 'yes'" });
    const emu = await emulate({
      runtimes: { agent: probe({ cwd, environmentVariables: { NODE_OPTIONS: "--require ./mine.cjs" } }) },
    });
    expect((await call(emu, { env: true })).json.env.PRELOADED).toBe("yes");
  });
});

describeOnPosix("a program that no shim reaches", () => {
  const bare = (words = "") => script("bare", `${words} NODE_OPTIONS= exec "${process.execPath}" "${PROBE_FILE}"`);

  test("takes ${port} from its command", async () => {
    await expectTwoSessions({ command: [bare("PROBE_HOST=127.0.0.1 PROBE_PORT=${1#--port=}"), "--port=${port}"] });
  });

  test("takes ${port} from a variable", async () => {
    await expectTwoSessions({
      command: [bare()],
      environmentVariables: { PROBE_HOST: "127.0.0.1", PROBE_PORT: "${port}" },
    });
  });
});

describeWithPython("a Python agent that hard-codes 8080", () => {
  const project = (files) => tempDir({ "app.py": asgiApp(1), ...files });

  test.each(["asyncio", "uvloop"])("runs on %s, and leaves no __pycache__ in the package", async (loop) => {
    await expectTwoSessions({ command: [python, ...UVICORN, "--loop", loop], cwd: project() });
    expect(existsSync(join(ROOT, "dist/python-shim/__pycache__"))).toBe(false);
  });

  test("runs under uv run", async () => {
    const uv = [join(dirname(python), "uv"), "run", "--offline", "--no-project", "--no-cache", "--python", python];
    await expectTwoSessions({ command: [...uv, "python", ...UVICORN], cwd: project() });
  });

  test("keeps its own sitecustomize and PYTHONPATH", async () => {
    const cwd = project({ "site/sitecustomize.py": "import sys; sys.mark = 'mine'" });
    const environmentVariables = { PYTHONPATH: join(cwd, "site") };
    expect((await expectTwoSessions({ command: [python, ...UVICORN], cwd, environmentVariables })).mark).toBe("mine");
  });

  test("keeps its session through uvicorn's reloader", async () => {
    const cwd = project();
    const environmentVariables = { PYTHONDONTWRITEBYTECODE: "1" };
    const emu = await emulate({
      runtimes: { agent: { command: [python, ...UVICORN, "--reload"], cwd, environmentVariables } },
    });
    const session = newSessionId();
    const version = async () => (await call(emu, {}, { session })).json?.version;
    expect(await version()).toBe(1);
    const [{ sandbox }] = emu.sessions.list();
    // Saved again at each try, since the reloader may not have begun to watch.
    await expect.poll(() => writeFileSync(join(cwd, "app.py"), asgiApp(2)) ?? version(), { interval: 1000 }).toBe(2);
    expect(emu.sessions.list()).toMatchObject([{ sandbox }]);
  });

  test("is told about ${port} where python -I loses the shim", async () => {
    const command = [python, "-I", "-c", "import time; time.sleep(60)"];
    const emu = await emulate({ runtimes: { agent: { command, startupTimeout: 1 } } });
    expect((await call(emu)).status).toBe(424);
    expect(JSON.stringify(findingsOf(emu, "start-failed"))).toContain("${port}");
  });
});
