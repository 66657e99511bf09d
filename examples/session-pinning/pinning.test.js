import { randomUUID } from "node:crypto";
import { BedrockAgentCoreClient, InvokeAgentRuntimeCommand } from "@aws-sdk/client-bedrock-agentcore";
import { test } from "agentcore-emu/vitest";
import { expect } from "vitest";

/** Sends each prompt in turn, and returns what the agent remembers after the last. */
async function converse(emu, prompts, runtimeSessionId) {
  const client = new BedrockAgentCoreClient(emu.clientConfig());
  const call = { agentRuntimeArn: emu.runtime("chat").arn, contentType: "application/json", runtimeSessionId };
  let answer;
  for (const prompt of prompts) {
    const { response } = await client.send(
      new InvokeAgentRuntimeCommand({ ...call, payload: JSON.stringify({ prompt }) }),
    );
    answer = JSON.parse(await response.transformToString());
  }
  return answer.history;
}

test("without a session id, every call starts a sandbox that remembers nothing", async ({ emu }) => {
  expect(await converse(emu, ["one", "two", "three"])).toEqual(["three"]);
  expect(emu.requests().map(({ start }) => start)).toEqual(["cold", "cold", "cold"]);
  expect(emu.findings()).toContainEqual(expect.objectContaining({ id: "session-per-call" }));
});

test("with one id, every call reaches the same sandbox", async ({ emu }) => {
  expect(await converse(emu, ["one", "two", "three"], randomUUID())).toEqual(["one", "two", "three"]);
  expect(emu.requests().map(({ start }) => start)).toEqual(["cold", "warm", "warm"]);
});
