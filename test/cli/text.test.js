import { execFileSync } from "node:child_process";
import { PassThrough } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import { InvalidArgumentError } from "commander";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as flags from "../../src/cli/flag-values.ts";
import { duration } from "../../src/cli/format.ts";
import { shellWord } from "../../src/cli/hints.ts";
import { LineWriter } from "../../src/cli/line-writer.ts";
import { jsonText, printable } from "../../src/cli/terminal.ts";

const SEED = { seed: 4810 };
const hostile = fc.string({
  unit: fc.oneof(
    fc.constantFrom(..."\x1b\x9b\x07\r\n\b\u202e[];0m'\"$`\\=: "),
    fc.string({ unit: "binary", maxLength: 1 }),
  ),
});

test("outside text holds nothing that a terminal obeys", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(printable(text) + jsonText(text)).not.toMatch(/[^\P{Cc}\t]|\u202e/u);
      expect(JSON.parse(jsonText(text))).toBe(text);
    }),
    SEED,
  );
  expect(printable("\x1b[1;31mé\x1b[0m\t👩‍💻")).toBe("é\t👩‍💻");
});

test("a shell reads a quoted word back unchanged", () => {
  const words = fc.sample(hostile, { ...SEED, numRuns: 300 }).filter((word) => !word.includes("\0"));
  const output = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(shellWord).join(" ")}`], { encoding: "utf8" });
  expect(output.split("\0").slice(0, -1)).toEqual(words);
});

test.each(Object.entries(flags))("%s gives a value or a usage error, whatever it is given", (_, parse) => {
  fc.assert(
    fc.property(hostile, (text) => {
      try {
        return parse(text) !== undefined;
      } catch (error) {
        return error instanceof InvalidArgumentError;
      }
    }),
    SEED,
  );
});

test("a pair is split at its first separator", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z]{1,8}$/), hostile, (name, value) => {
      expect(flags.collectVariable(`${name}=${value}`, { KEPT: "1" })).toEqual({ KEPT: "1", [name]: value });
    }),
    SEED,
  );
});

test.each([
  ["sub=42", "42"],
  ["account=123456789012345678901", "123456789012345678901"],
  ["zip=01234", "01234"],
  ["exp=42", 42],
  ["admin=true", true],
  ['admin="true"', "true"],
  ["note=", ""],
])("the claim %s is %j", (text, value) => {
  expect(Object.values(flags.collectClaim(text))).toEqual([value]);
});

test.each([
  [3.4, "3 ms"],
  [1250, "1.3 s"],
  [899_000, "15 min"],
  [28_799_000, "8 h 0 min"],
])("%d ms reads as %s", (ms, text) => expect(duration(ms)).toBe(text));

test("lines of one tick go out in one write", async () => {
  const writes = [];
  const writer = new LineWriter(new PassThrough().setEncoding("utf8").on("data", (text) => writes.push(text)));
  writer.write("a");
  writer.write("b");
  await expect.poll(() => writes).toEqual(["a\nb\n"]);
});

test("a stalled reader costs bounded memory, and learns how many lines it missed", async () => {
  const stream = new PassThrough().setEncoding("utf8");
  const writer = new LineWriter(stream, (skipped) => `skipped ${skipped}`);
  for (let n = 0; n < 200; n++) {
    writer.write("x".repeat(100_000));
    await tick();
  }
  expect(stream.writableLength).toBeLessThan(5_000_000);

  let text = "";
  stream.on("data", (chunk) => {
    text += chunk;
  });
  await expect.poll(() => text.slice(-20)).toContain("skipped");
  const lines = text.trim().split("\n");
  expect(lines.at(-1)).toBe(`skipped ${200 - (lines.length - 1)}`);
});
