import { randomUUID } from "node:crypto";
import { GetAgentCardCommand } from "@aws-sdk/client-bedrock-agentcore";
import { SendMessageRequest } from "a2a-sdk-v1";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "a2a-sdk-v1/client";
import { expect, test } from "vitest";
import { pythonAgents } from "../support/agents.js";
import { awsClient, emulate, findingsOf, newSessionId } from "../support/emulator.js";
import { describeWithPython } from "../support/python.js";
import { describeEachLanguage, expectNothingAboveInfo, runPythonClient } from "./support.js";

const PYTHON_REFUSAL = "A2A version '0.3' is not supported by this handler. Expected version '1.0'.";
const ALLOW_LISTED = { requestHeaderAllowlist: ["A2A-Version"] };

const remedies = (agents) => [
  ["the server fills in the missing header", agents.a2aFillingVersion],
  ["the header is allow-listed", { ...agents.a2a, ...ALLOW_LISTED }],
  ["the quirk is off", { ...agents.a2a, quirks: { "drop-a2a-version": false } }],
];

function expectCauseNamed(emu) {
  expect(findingsOf(emu, "a2a-version-dropped")).toContainEqual(
    expect.objectContaining({
      severity: "error",
      message: expect.stringMatching(/A2A-Version/i),
      fix: expect.stringContaining("requestHeaderAllowlist"),
    }),
  );
}

describeWithPython("the a2a-sdk client", () => {
  async function ask(agent) {
    const emu = await emulate({ runtimes: { agent: { ...agent, customJWTAuthorizer: { allowedClients: ["web"] } } } });
    const args = [emu.runtime("agent").url, await emu.token("agent"), newSessionId()];
    return { emu, outcome: await runPythonClient(emu, "a2a_client.py", ...args) };
  }

  test.each([
    ["a stock a2a-sdk server", pythonAgents.a2a],
    ["serve_a2a", pythonAgents.serveA2a],
  ])("is refused by %s, and a finding names the dropped header", async (_, agent) => {
    const { emu, outcome } = await ask(agent);
    expect(outcome).toEqual({ error: "VersionNotSupportedError", message: PYTHON_REFUSAL });
    expectCauseNamed(emu);
  });

  test.each([
    ...remedies(pythonAgents),
    ["the header is allow-listed for serve_a2a", { ...pythonAgents.serveA2a, ...ALLOW_LISTED }],
  ])("gets its answer when %s", async (_, agent) => {
    const { emu, outcome } = await ask(agent);
    expect(outcome).toEqual({ replies: ["echo: hi"] });
    expectNothingAboveInfo(emu);
  });
});

describeEachLanguage("the @a2a-js/sdk client and a server", (agents, language) => {
  const request = () =>
    SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "hi" }] } });

  async function connect(agent) {
    const emu = await emulate({ runtimes: { agent } });
    const factory = new ClientFactory({
      transports: [new JsonRpcTransportFactory({ fetchImpl: emu.fetch })],
      cardResolver: new DefaultAgentCardResolver({ fetchImpl: emu.fetch }),
    });
    // The card's path is resolved against the URL, so without the slash it would replace `invocations`.
    return { emu, client: await factory.createFromUrl(`${emu.runtime("agent").url}/`) };
  }

  test("fail for the dropped header, which a finding names", async () => {
    const { emu, client } = await connect(agents.a2a);
    await expect(client.sendMessage(request())).rejects.toThrow(
      language === "python" ? PYTHON_REFUSAL : "A2A protocol version '0.3' is not supported",
    );
    expectCauseNamed(emu);
  });

  test.each(remedies(agents).slice(0, language === "python" ? 1 : undefined))("converse when %s", async (_, agent) => {
    const { emu, client } = await connect(agent);
    const replies = [];
    for await (const { payload } of client.sendMessageStream(request())) replies.push(payload.value.parts[0].content);
    expect(replies).toEqual([{ $case: "text", value: "echo: hi" }]);
    expectNothingAboveInfo(emu);
  });
});

describeEachLanguage("GetAgentCard", (agents) => {
  test("gives the AWS SDK a card that advertises the runtime's URL", async () => {
    const emu = await emulate({ runtimes: { agent: agents.a2a } });
    const { arn, url } = emu.runtime("agent");
    const { agentCard } = await awsClient(emu).send(new GetAgentCardCommand({ agentRuntimeArn: arn }));
    expect(agentCard).toMatchObject({ name: "echo", supportedInterfaces: [{ url: expect.stringContaining(url) }] });
    expectNothingAboveInfo(emu);
  });
});
