import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { sourcesOf } from "../../src/cli/watch/sources.ts";
import { up } from "../support/cli.js";
import { newSessionId, SESSION_HEADER, tempDir } from "../support/emulator.js";

// It writes to its own folder as it starts and as it answers, as real agents do.
const AGENT = `
  const fs = require("node:fs");
  const word = require("./lib/word.js");
  fs.writeFileSync("generated.js", "// the same every time");
  fs.writeFileSync("state.json", String(Math.random()));
  require("node:http").createServer((request, response) => {
    fs.appendFileSync("agent.log", request.url);
    response.end(request.url === "/ping" ? '{"status":"Healthy"}' : word + (process.env.SUFFIX ?? ""));
  }).listen(8080);`;
const word = (text) => `module.exports = "${text}";`;
const config = (more = "") => `runtimes:\n  agent:\n    command: node agent.js\n    auth: none\n${more}`;

async function watching(...flags) {
  const cwd = tempDir({
    "agentcore-emu.yaml": config(),
    "agent.js": AGENT,
    "lib/word.js": word("one"),
    "generated.js": "// the same every time",
  });
  const emu = await up(["--watch", ...flags], { cwd });
  const outcomes = () =>
    emu
      .events()
      .map(({ event, message }) => (event === "notice" ? message : ""))
      .filter((message) => /^(Redeployed|Reloaded|After that edit)/.test(message));
  /** Saves a file as many editors do, by renaming a new one over it. */
  function save(name, text) {
    const file = join(cwd, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.tmp`, text);
    renameSync(`${file}.tmp`, file);
  }
  /** Saves, and resolves to what the emulator said about it. */
  async function edit(name, text) {
    const before = outcomes().length;
    save(name, text);
    await expect.poll(() => outcomes().length).toBeGreaterThan(before);
    return outcomes()[before];
  }
  async function ask(session = newSessionId(), runtime = "agent") {
    const request = { method: "POST", headers: { [SESSION_HEADER]: session }, body: "{}" };
    return (await fetch(`${emu.url}/runtimes/${runtime}/invocations`, request)).text();
  }
  return { emu, save, edit, ask, outcomes };
}

test("an edit restarts live sessions, and nothing else causes a redeploy", async () => {
  const { emu, save, edit, ask, outcomes } = await watching();
  const session = newSessionId();
  for (const name of ["node_modules/a/a.js", ".venv/a.py", ".git/a.js", "__pycache__/a.py"]) save(name, "1");
  expect(await ask(session)).toBe("one");

  await edit("lib/word.js", word("two"));
  expect(await ask(session)).toBe("two");
  await edit("new/module.js", "");
  expect(outcomes()).toEqual([
    `Redeployed agent as version 2: ${join("lib", "word.js")} changed.`,
    `Redeployed agent as version 3: ${join("new", "module.js")} changed.`,
  ]);
  expect(await emu.stop()).toMatchObject({ code: 0, stderr: "" });
});

test("--keep-sessions leaves live sessions on the old version", async () => {
  const { edit, ask } = await watching("--keep-sessions");
  const session = newSessionId();
  await ask(session);
  await edit("lib/word.js", word("two"));
  expect([await ask(session), await ask()]).toEqual(["one", "two"]);
});

test("a broken edit leaves the session serving, until it is mended", async () => {
  const { edit, ask } = await watching();
  const session = newSessionId();
  await ask(session);
  expect(await edit("lib/word.js", "this is not JavaScript")).toMatch(/not redeployed.*SyntaxError/s);
  expect(await ask(session)).toBe("one");
  await edit("lib/word.js", word("mended"));
  expect(await ask(session)).toBe("mended");
});

test("the config is reloaded, unless it is wrong", async () => {
  const { edit, ask } = await watching();
  expect(await edit("agentcore-emu.yaml", config("    protocl: MCP\n"))).toMatch(/not reloaded.*protocl/s);
  expect(await ask()).toBe("one");
  expect(await edit("agentcore-emu.yaml", config("    environmentVariables: {SUFFIX: more}\n"))).toMatch(/^Reloaded/);
  expect(await ask()).toBe("onemore");
});

test("an edit made while the config is reloading is not lost", async () => {
  const { save, edit, outcomes } = await watching();
  // The new version's trial start makes the edit.
  save("editor.cfg", 'require("node:fs").writeFileSync("lib/word.js", "module.exports = 2")');
  await edit("agentcore-emu.yaml", config().replace("node ", "node --require ./editor.cfg "));
  await expect.poll(outcomes).toEqual([expect.stringMatching(/^Reloaded/), expect.stringMatching(/^Redeployed/)]);
});

test("a runtime added before its source works is served once it does", async () => {
  const { edit, ask } = await watching();
  const second = "  second:\n    command: node second.js\n    auth: none\n";
  expect(await edit("agentcore-emu.yaml", config(second))).toMatch(/not reloaded/);
  expect(await edit("second.js", AGENT)).toBe("Reloaded the config: serving agent, second.");
  expect(await ask(undefined, "second")).toBe("one");
});

test.each([
  ["main.py", true, true],
  ["pkg/tool.ts", true, true],
  ["requirements.txt", true, true],
  [".env", true, true],
  ["prompts/system.md", false, true],
  ["memory.json", false, true],
  ["bin/agent", true, true],
  ["../Dockerfile", false, true],
  ["../other/main.py", false, false],
  ["agent.log", false, false],
  ["data.sqlite-wal", false, false],
  [".#main.py", false, false],
  [".venv/lib/a.py", false, false],
])("%s is source for a process: %s, for a build: %s", (name, forProcess, forBuild) => {
  const root = resolve("/home/.hidden/project");
  const runtime = {
    source: { type: "build", context: root, dockerfile: resolve(root, "../Dockerfile") },
    fallbackSource: { type: "command", command: ["./bin/agent"], cwd: root },
  };
  const verdicts = ["process", "container"].map((driver) => sourcesOf(runtime, driver).includes(resolve(root, name)));
  expect(verdicts).toEqual([forProcess, forBuild]);
});
