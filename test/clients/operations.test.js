import { InvokeAgentRuntimeCommandCommand, StopRuntimeSessionCommand } from "@aws-sdk/client-bedrock-agentcore";
import {
  BedrockAgentCoreControlClient,
  GetAgentRuntimeCommand,
  paginateListAgentRuntimes,
} from "@aws-sdk/client-bedrock-agentcore-control";
import { describe, expect, test } from "vitest";
import { awsClient, call, emulate, newSessionId, probe } from "../support/emulator.js";
import { describeOnBothDrivers } from "../support/engine.js";
import { describeWithPython } from "../support/python.js";
import { expectNothingAboveInfo, runPythonClient } from "./support.js";

// The first command cannot finish until the client has read its first output and then run the second.
const GATE = '"${TMPDIR:-/tmp}/gate"';
const WAITS = `echo first; until [ -e ${GATE} ]; do node -e 0; done; echo second >&2; exit 3`;
const RELEASES = `: > ${GATE}`;

/** The functions of boto3_client.py, on the AWS SDK for JavaScript. */
const sdkCalls = {
  async stop(emu, agentRuntimeArn, runtimeSessionId) {
    const stop = () => awsClient(emu).send(new StopRuntimeSessionCommand({ agentRuntimeArn, runtimeSessionId }));
    const stopped = await stop();
    const error = await stop().catch((thrown) => thrown);
    expect(error.name).toBe("ResourceNotFoundException");
    return { id: stopped.runtimeSessionId, again: error.$metadata.httpStatusCode };
  },

  async command(emu, agentRuntimeArn, runtimeSessionId, waits, releases) {
    async function run(command, afterFirstOutput) {
      const input = { agentRuntimeArn, runtimeSessionId, body: { command } };
      const { stream } = await awsClient(emu).send(new InvokeAgentRuntimeCommandCommand(input));
      const chunks = [];
      for await (const { chunk } of stream) if (chunks.push(chunk) === 2) await afterFirstOutput?.();
      return chunks;
    }
    return run(waits, () => run(releases));
  },

  async describe(emu) {
    const client = awsClient(emu, { Client: BedrockAgentCoreControlClient });
    const get = ({ agentRuntimeId }) => client.send(new GetAgentRuntimeCommand({ agentRuntimeId }));
    const pages = [];
    for await (const { agentRuntimes } of paginateListAgentRuntimes({ client, pageSize: 1 }, {})) {
      pages.push(await Promise.all(agentRuntimes.map(get)));
    }
    return pages;
  },
};

function operations(agent, run) {
  const start = async () =>
    emulate({ allowCommands: true, runtimes: { agent: await agent(), tools: probe({ protocol: "MCP" }) } });

  test("stops a session, whose id then gets a fresh sandbox", async () => {
    const emu = await start();
    const session = newSessionId();
    await call(emu, {}, { session });

    expect(await run(emu, "stop", emu.runtime("agent").arn, session)).toEqual({ id: session, again: 404 });
    expect(emu.sessions.list()).toEqual([]);
    expect((await call(emu, {}, { session })).json.calls).toBe(1);
    expectNothingAboveInfo(emu);
  });

  test("runs a command and reads its output as it comes", async () => {
    const emu = await start();

    expect(await run(emu, "command", emu.runtime("agent").arn, newSessionId(), WAITS, RELEASES)).toEqual([
      { contentStart: {} },
      { contentDelta: { stdout: "first\n" } },
      { contentDelta: { stderr: "second\n" } },
      { contentStop: { exitCode: 3, status: "COMPLETED" } },
    ]);
    expectNothingAboveInfo(emu);
  });

  test("lists runtimes page by page, and gets each", async () => {
    const emu = await start();
    const pages = emu.info().runtimes.map(({ name, id, arn, protocol }) => [
      {
        agentRuntimeName: name,
        agentRuntimeId: id,
        agentRuntimeArn: arn,
        agentRuntimeVersion: "1",
        status: "READY",
        protocolConfiguration: { serverProtocol: protocol },
        lifecycleConfiguration: { idleRuntimeSessionTimeout: 900, maxLifetime: 28_800 },
      },
    ]);

    expect(await run(emu, "describe")).toMatchObject(pages);
  });
}

describeOnBothDrivers("session and runtime operations", (agent) => {
  describe("the AWS SDK", () => operations(agent, (emu, name, ...args) => sdkCalls[name](emu, ...args)));
  describeWithPython("boto3", () =>
    operations(agent, (emu, ...args) => runPythonClient(emu, "boto3_client.py", ...args)),
  );
});
