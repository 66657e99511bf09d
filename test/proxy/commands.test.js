import { expect, test } from "vitest";
import { emulate, probe } from "../support/emulator.js";
import { containerProbe, describeWithDocker } from "../support/engine.js";

async function statusOfCommand(agent) {
  const emu = await emulate({ runtimes: { agent } });
  const url = emu.runtime("agent").url.replace(/invocations$/, "commands");
  const response = await emu.fetch(url, { method: "POST", body: '{"command":"echo hi"}' });
  await response.arrayBuffer();
  return response.status;
}

test("without allowCommands, a command does not run on the host", async () => {
  expect(await statusOfCommand(probe())).toBe(403);
});

describeWithDocker("without allowCommands, in a container", () => {
  test("a command runs, unless it could read AWS keys", async () => {
    const environmentVariables = { AWS_SECRET_ACCESS_KEY: "made-up" };
    expect(await statusOfCommand(await containerProbe())).toBe(200);
    expect(await statusOfCommand(await containerProbe({ environmentVariables }))).toBe(403);
  });
});
