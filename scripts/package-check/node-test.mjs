import assert from "node:assert/strict";
import { test } from "node:test";
import { startEmulator } from "agentcore-emu";

test("the demo answers a signed call", async (t) => {
  const emu = await startEmulator({});
  t.after(() => emu.stop());
  const response = await emu.fetch(emu.runtime("demo").url, { method: "POST", body: '{"prompt":"from node:test"}' });
  assert.equal(response.status, 200);
  assert.match(await response.text(), /from node:test/);
});
