// The commands that need no running emulator.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { QUIRKS } from "../../src/quirks/catalogue.ts";
import { FINDINGS } from "../../src/quirks/finding-catalogue.ts";
import { ROOT, runCli } from "../support/cli.js";

const IDS = [...Object.keys(QUIRKS), ...Object.keys(FINDINGS)];

test("--version is the package's", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(await runCli(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test("docs/cli.md names every command and flag", async () => {
  const { program } = await import("../../src/cli/program.ts");
  const manual = readFileSync(join(ROOT, "docs/cli.md"), "utf8");
  const names = program().commands.flatMap((it) => [`\`${it.name()}`, ...it.options.map(({ long }) => long)]);
  expect(names.filter((name) => !manual.includes(name))).toEqual([]);
});

test("quirks lists every quirk and finding", async () => {
  const { stdout } = await runCli(["quirks"]);
  expect(stdout.match(/^[a-z][\w-]+(?= {2})/gm)).toEqual(IDS);
  expect(JSON.parse((await runCli(["quirks", "--json"])).stdout).map(({ id }) => id)).toEqual(IDS);
});

test("quirks ID explains one", async () => {
  expect((await runCli(["quirks", "internal-host"])).stdout).toContain(QUIRKS["internal-host"].source);
  expect((await runCli(["quirks", "wrong-port"])).stdout).toContain(FINDINGS["wrong-port"].fix);
  expect(await runCli(["quirks", "constructor"])).toMatchObject({ code: 2, stdout: "" });
});
