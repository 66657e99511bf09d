import { test } from "agentcore-emu/vitest";
import { expect } from "vitest";

async function ask(emu, runtime, prompt) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ prompt }) };
  return (await emu.fetch(emu.runtime(runtime).url, request)).json();
}

test("the orchestrator finds the specialist by its card and delegates with its role", async ({ emu }) => {
  expect(await ask(emu, "orchestrator", "how many is this")).toEqual({ answer: "4 words" });

  const caller = expect.stringContaining("assumed-role/delegator/");
  expect(emu.requests({ runtime: "specialist" })).toMatchObject([
    { operation: "GetAgentCard", caller, status: 200 },
    { operation: "InvokeAgentRuntime", caller, status: 200 },
  ]);
  expect(emu.findings().filter(({ severity }) => severity !== "info")).toEqual([]);
});

test("it is refused once its role lacks InvokeAgentRuntime", async ({ emu }) => {
  const { error } = await ask(emu, "demoted", "how many is this");

  expect(error).toContain("is not authorized to perform: bedrock-agentcore:InvokeAgentRuntime");
  expect(emu.requests({ runtime: "specialist" })).toMatchObject([
    { operation: "GetAgentCard", status: 200 },
    { operation: "InvokeAgentRuntime", status: 403, agentReceived: null },
  ]);
});
