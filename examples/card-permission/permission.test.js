import {
  BedrockAgentCoreClient,
  GetAgentCardCommand,
  InvokeAgentRuntimeCommand,
} from "@aws-sdk/client-bedrock-agentcore";
import { test } from "agentcore-emu/vitest";
import { expect } from "vitest";

const message = { messageId: "1", role: "ROLE_USER", parts: [{ text: "Forecast?" }] };
const payload = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } });

test("InvokeAgentRuntime allows the call but not the card", async ({ emu }) => {
  const client = new BedrockAgentCoreClient(emu.clientConfig("invoke_only"));
  const agentRuntimeArn = emu.runtime("weather").arn;

  const { response } = await client.send(new InvokeAgentRuntimeCommand({ agentRuntimeArn, payload }));
  expect(await response.transformToString()).toContain("Sunny");

  await expect(client.send(new GetAgentCardCommand({ agentRuntimeArn }))).rejects.toMatchObject({
    name: "AccessDeniedException",
    message: expect.stringContaining("is not authorized to perform: bedrock-agentcore:GetAgentCard"),
  });
  expect(emu.findings()).toMatchObject([{ id: "auth-refused", fix: expect.stringContaining("GetAgentCard") }]);
});

test("GetAgentCard allows the card", async ({ emu }) => {
  const client = new BedrockAgentCoreClient(emu.clientConfig("invoke_and_discover"));
  const { agentCard } = await client.send(new GetAgentCardCommand({ agentRuntimeArn: emu.runtime("weather").arn }));

  expect(agentCard.name).toBe("weather");
});
