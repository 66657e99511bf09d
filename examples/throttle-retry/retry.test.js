import { BedrockAgentCoreClient, InvokeAgentRuntimeCommand } from "@aws-sdk/client-bedrock-agentcore";
import { test } from "agentcore-emu/vitest";
import { expect } from "vitest";

function placeOrder(emu) {
  const client = new BedrockAgentCoreClient({ ...emu.clientConfig(), maxAttempts: 3 });
  const agentRuntimeArn = emu.runtime("orders").arn;
  return client.send(
    new InvokeAgentRuntimeCommand({ agentRuntimeArn, contentType: "application/json", payload: "{}" }),
  );
}

test("the SDK's retries get past two throttles, and the order is placed once", async ({ emu }) => {
  emu.faults.add({ runtime: "orders", kind: "throttle", times: 2 });
  const { response } = await placeOrder(emu);

  expect(await response.transformToString()).toBe('{"order":1}');
  expect(emu.requests()).toMatchObject([
    { attempt: 1, status: 429 },
    { attempt: 2, status: 429 },
    { attempt: 3, status: 200 },
  ]);
  expect(emu.faults.pending()).toEqual([]);
});

test("a third throttle reaches the caller, and no session is started", async ({ emu }) => {
  emu.faults.add({ runtime: "orders", kind: "throttle", times: 3 });

  await expect(placeOrder(emu)).rejects.toMatchObject({ name: "ThrottlingException", $metadata: { attempts: 3 } });
  expect(emu.sessions.list()).toEqual([]);
});
