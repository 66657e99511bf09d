import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { InvokeAgentRuntimeCommand } from "@aws-sdk/client-bedrock-agentcore";
import { execa, execaSync } from "execa";
import { expect, test } from "vitest";
import { awsClient, emulate, newSessionId } from "../support/emulator.js";
import { describeWith } from "../support/prerequisites.js";
import { describeWithPython } from "../support/python.js";
import { describeEachLanguage, expectNothingAboveInfo, newGate, runPythonClient } from "./support.js";

const WORDS = [{ word: "one" }, { word: "two" }];
const describeWithCurl = describeWith(
  "curl 7.75 or newer",
  execaSync("curl", ["--help", "all"], { reject: false }).stdout?.includes("--aws-sigv4"),
);

const invoke = (emu, payload, input) =>
  awsClient(emu).send(
    new InvokeAgentRuntimeCommand({
      agentRuntimeArn: emu.runtime("agent").arn,
      contentType: "application/json",
      payload: JSON.stringify(payload),
      ...input,
    }),
  );

async function result(emu, payload, runtimeSessionId) {
  const { response } = await invoke(emu, payload, { runtimeSessionId });
  return JSON.parse(await response.transformToString());
}

describeEachLanguage("BedrockAgentCoreApp", (agents) => {
  const start = () => emulate({ runtimes: { agent: agents.http } });

  test("the AWS SDK gets JSON, and each session has its own memory", async () => {
    const emu = await start();
    const first = await invoke(emu, { prompt: "héllo" });
    const sessionId = first.runtimeSessionId;

    expect(first).toMatchObject({ statusCode: 200, contentType: expect.stringContaining("application/json") });
    expect(JSON.parse(await first.response.transformToString())).toEqual({
      result: "echo: héllo",
      sessionId,
      calls: 1,
    });
    expect(await result(emu, {}, newSessionId())).toMatchObject({ calls: 1 });
    expect(await result(emu, {}, sessionId)).toMatchObject({ sessionId, calls: 2 });
    expectNothingAboveInfo(emu);
  });

  test("the AWS SDK gets each SSE event before the agent sends the next", async () => {
    const emu = await start();
    const gate = newGate();
    const answer = await invoke(emu, { prompt: "one two", stream: true, gate }, { accept: "text/event-stream" });
    const events = [];
    for await (const line of createInterface(answer.response)) {
      if (line) events.push(JSON.parse(line.replace("data: ", "")));
      writeFileSync(gate, "");
    }

    expect(answer.contentType).toContain("text/event-stream");
    expect(events).toEqual(WORDS);
    expectNothingAboveInfo(emu);
  });

  test("an async task holds off the idle timeout until it completes", async () => {
    const emu = await start();
    const session = newSessionId();
    await result(emu, { busy: true }, session);
    await emu.clock.advance(2000);
    expect(await result(emu, { busy: false }, session)).toMatchObject({ calls: 2 });

    await emu.clock.advance(901);
    expect(emu.sessions.list()).toEqual([]);
    expectNothingAboveInfo(emu);
  });

  test("the AWS SDK throws RuntimeClientError when the agent refuses a payload", async () => {
    const emu = await start();
    await expect(invoke(emu, {}, { payload: "not JSON" })).rejects.toMatchObject({
      name: "RuntimeClientError",
      message: "Received error (400) from runtime. Please check your CloudWatch logs for more information.",
      $metadata: { httpStatusCode: 424 },
    });
  });

  describeWithPython("boto3", () => {
    test("gets JSON", async () => {
      const emu = await start();
      const sessionId = newSessionId();
      expect(await runPythonClient(emu, "boto3_client.py", "invoke", emu.runtime("agent").arn, sessionId)).toEqual({
        statusCode: 200,
        runtimeSessionId: sessionId,
        body: { result: "echo: héllo", sessionId, calls: 1 },
      });
      expectNothingAboveInfo(emu);
    });

    test("gets each SSE event before the agent sends the next", async () => {
      const emu = await start();
      expect(await runPythonClient(emu, "boto3_client.py", "stream", emu.runtime("agent").arn, newGate())).toEqual({
        contentType: expect.stringContaining("text/event-stream"),
        events: WORDS,
      });
      expectNothingAboveInfo(emu);
    });
  });

  describeWithCurl("curl --aws-sigv4", () => {
    test("calls a runtime by its name", async () => {
      const emu = await start();
      const { stdout } = await execa(
        "curl",
        [
          ...["--aws-sigv4", "aws:amz:us-west-2:bedrock-agentcore", "--user", "test:test"],
          ...["-H", "content-type: application/json", "-d", '{"prompt":"hi"}'],
          `${emu.url}/runtimes/agent/invocations`,
        ],
        { env: { no_proxy: "*" } },
      );
      expect(JSON.parse(stdout)).toMatchObject({ result: "echo: hi" });
      expectNothingAboveInfo(emu);
    });
  });
});
