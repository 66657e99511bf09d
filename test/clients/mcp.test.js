import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import { pythonAgents } from "../support/agents.js";
import { emulate, findingsOf, newSessionId, SESSION_HEADER } from "../support/emulator.js";
import { describeWithPython } from "../support/python.js";
import { describeEachLanguage, expectNothingAboveInfo, runPythonClient } from "./support.js";

const LEGACY = "2025-11-25";
const MODERN = "2026-07-28";
const IDENTITY = { name: "test", version: "1.0.0" };
const capabilities = { elicitation: {} };

const CLIENTS = {
  "1.x": { Client, Transport: StreamableHTTPClientTransport, elicitation: ElicitRequestSchema },
  "2.x": { Client: v2.Client, Transport: v2.StreamableHTTPClientTransport, elicitation: "elicitation/create" },
};

/** Connects an official client, which answers every elicitation with a name. */
async function connect(emu, sdk = "1.x", mode = "legacy", headers = {}) {
  const { Client, Transport, elicitation } = CLIENTS[sdk];
  const client = new Client(IDENTITY, { capabilities, versionNegotiation: { mode } });
  const transport = new Transport(new URL(emu.runtime("agent").url), { fetch: emu.fetch, requestInit: { headers } });
  const errors = [];
  client.onerror = (error) => errors.push(error);
  client.setRequestHandler(elicitation, () => ({ action: "accept", content: { name: "Ada" } }));
  onTestFinished(() => client.close());
  await client.connect(transport);
  return { client, transport, errors };
}

const start = (agent, settings) => emulate({ runtimes: { agent: { ...agent, ...settings } } });
const textOf = async (client, name, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text;

async function expectCalculator(client) {
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("add");
  expect(await textOf(client, "add", { a: 2, b: 3 })).toBe("5");
}

describeEachLanguage("an MCP server", (agents, language) => {
  // The Node server speaks only the older protocol, so there the 2.x client has to fall back.
  const clients = [
    ["1.x", "legacy", LEGACY],
    ["2.x", "auto", language === "python" ? MODERN : LEGACY],
  ];

  test.each(clients)("stateless: the %s client (%s) lists and calls tools over %s", async (sdk, mode, version) => {
    const emu = await start(agents.mcpStateless);
    const { client, errors } = await connect(emu, sdk, mode);
    await expectCalculator(client);

    expect(emu.requests().at(-1).agentReceived.headers["mcp-protocol-version"]).toBe(version);
    expect(errors).toEqual([]);
    expectNothingAboveInfo(emu);
  });

  test.each(clients)("stateful: the %s client (%s) completes an elicitation over %s", async (sdk, mode) => {
    const emu = await start(agents.mcpStateful);
    const { client, errors } = await connect(emu, sdk, mode, { [SESSION_HEADER]: newSessionId() });

    expect(await textOf(client, "greet")).toBe("Hello, Ada");
    expect(errors).toEqual([]);
    expectNothingAboveInfo(emu);
  });

  test("a client stays in one sandbox, which it cannot end with DELETE", async () => {
    const emu = await start(agents.mcpStateful);
    const { client, transport } = await connect(emu);
    await expectCalculator(client);

    await expect(transport.terminateSession()).rejects.toThrow("Failed to terminate session: Not Found");
    expect(emu.sessions.list()).toMatchObject([{ id: transport.sessionId }]);
    expectNothingAboveInfo(emu);
  });

  test("one that accepts only a localhost Host fails, and a finding says why", async () => {
    const emu = await start(agents.mcpLocalhostOnly);
    const status = language === "python" ? 421 : 403;

    await expect(connect(emu)).rejects.toMatchObject({
      code: -32010,
      message: expect.stringContaining(`Received error (${status}) from runtime`),
    });
    expect(findingsOf(emu, "internal-host-rejected")).toMatchObject([
      { severity: "error", message: expect.stringContaining("cell01.us-west-2.prod.arp.kepler-analytics.aws.dev") },
    ]);
  });

  test("the same server works with internal-host off", async () => {
    const emu = await start(agents.mcpLocalhostOnly, { quirks: { "internal-host": false } });
    await expectCalculator((await connect(emu)).client);
    expectNothingAboveInfo(emu);
  });

  test("under mcp-platform-session-only, one that insists on its own id fails after initialize", async () => {
    const emu = await start(agents.mcpStateful, { quirks: { "mcp-platform-session-only": true } });

    await expect(connect(emu).then(({ client }) => client.listTools())).rejects.toMatchObject({ code: -32010 });
    expect(findingsOf(emu, "mcp-session-rejected")).toMatchObject([{ severity: "error" }]);
  });

  test("under mcp-platform-session-only, a stateless one works", async () => {
    const emu = await start(agents.mcpStateless, { quirks: { "mcp-platform-session-only": true } });
    await expectCalculator((await connect(emu)).client);
    expectNothingAboveInfo(emu);
  });
});

describeWithPython("MCP 2026-07-28, whose clients keep no session id", () => {
  test("an elicitation's answer reaches another sandbox, and a finding says so", async () => {
    const emu = await start(pythonAgents.mcpStateful);
    const { client } = await connect(emu, "2.x", "auto");

    await expect(textOf(client, "greet")).rejects.toThrow("Invalid or expired requestState");
    expect(findingsOf(emu, "session-per-call").filter(({ severity }) => severity === "warning")).toHaveLength(1);
  });
});

describeWithPython("the Python MCP client", () => {
  test.each([
    ["legacy", LEGACY],
    ["auto", MODERN],
  ])("completes an elicitation with a token in %s mode, over %s", async (mode, version) => {
    const emu = await start(pythonAgents.mcpStateful, { customJWTAuthorizer: { allowedClients: ["web"] } });
    const args = [emu.runtime("agent").url, await emu.token("agent"), mode];

    expect(await runPythonClient(emu, "mcp_client.py", ...args)).toEqual({ version, text: "Hello, Ada" });
    expectNothingAboveInfo(emu);
  });
});
