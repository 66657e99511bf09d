import { randomUUID } from "node:crypto";
import { test } from "agentcore-emu/vitest";
import { expect } from "vitest";

const headers = { "content-type": "application/json", "x-amzn-bedrock-agentcore-runtime-session-id": randomUUID() };

async function ask(emu, payload = {}) {
  const response = await emu.fetch(emu.runtime("notes").url, {
    method: "POST",
    headers,
    body: JSON.stringify(payload),
  });
  return response.json();
}

test("after 14 idle minutes the session still has its memory", async ({ emu }) => {
  await ask(emu, { note: "buy milk" });
  await emu.clock.advance(14 * 60);

  expect(await ask(emu)).toEqual({ inMemory: "buy milk", inStorage: "buy milk" });
});

test("after 15 the same id still works, but only storage is left", async ({ emu }) => {
  await ask(emu, { note: "buy milk" });
  await emu.clock.advance(15 * 60);

  expect(await ask(emu)).toEqual({ inMemory: null, inStorage: "buy milk" });
  expect(emu.findings()).toContainEqual(expect.objectContaining({ id: "session-restarted" }));
});
