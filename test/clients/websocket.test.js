import { on, once } from "node:events";
import { createServer } from "node:http";
import { RuntimeClient } from "bedrock-agentcore/runtime";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { agentFile, nodeAgents, pythonAgents } from "../support/agents.js";
import { describeWithChromium, openPage } from "../support/browser.js";
import { emulate, findingsOf, newSessionId, SESSION_HEADER } from "../support/emulator.js";
import { describeWithDocker, imageOf } from "../support/engine.js";
import { describeWithPython } from "../support/python.js";
import { expectNothingAboveInfo } from "./support.js";

const JWT = { customJWTAuthorizer: { allowedClients: ["web"] } };

const socketUrl = (emu) =>
  `${emu.url.replace("http", "ws")}/runtimes/${encodeURIComponent(emu.runtime("agent").arn)}/ws`;

/** Opens a socket and reads the agent's greeting. */
async function open({ url, headers }) {
  const socket = new WebSocket(url, { headers });
  onTestFinished(() => socket.terminate());
  const messages = on(socket, "message", { close: ["close"] });
  const read = async () => (await messages.next()).value?.[0].toString();
  const ask = (text) => {
    socket.send(text);
    return read();
  };
  return { socket, ask, greeting: await read() };
}

function sdkHelper(emu) {
  const { endpoint, region, credentials } = emu.clientConfig();
  vi.stubEnv("BEDROCK_AGENTCORE_DATA_PLANE_ENDPOINT", endpoint);
  return new RuntimeClient({ region, credentialsProvider: async () => credentials });
}

afterEach(() => vi.unstubAllEnvs());

/** The helper leaves the port out of a presigned URL, as it does out of the signature. */
async function presign(emu, sessionId) {
  const url = new URL(await sdkHelper(emu).generatePresignedUrl({ runtimeArn: emu.runtime("agent").arn, sessionId }));
  return `${emu.url.replace("http", "ws")}${url.pathname}${url.search}`;
}

async function emptyPage() {
  const server = createServer((_req, res) => res.end("<!doctype html>")).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return openPage(`http://localhost:${server.address().port}/`);
}

/** Runs in the page. */
function converseInPage({ url, protocols }) {
  const socket = new globalThis.WebSocket(url, protocols);
  const messages = [];
  socket.onmessage = ({ data }) => (messages.push(data) === 1 ? socket.send("hi") : socket.close(1000));
  return new Promise((resolve) => {
    socket.onclose = ({ code }) => resolve({ messages, code, protocol: socket.protocol });
  });
}

function conversations(agent) {
  const start = async (settings) => emulate({ runtimes: { agent: { ...(await agent()), warmPool: 0, ...settings } } });

  test("ws converses with a bearer token, and the limit of 64 KB is on a frame, not a message", async () => {
    const emu = await start(JWT);
    const session = newSessionId();
    const headers = { authorization: `Bearer ${await emu.token("agent")}`, [SESSION_HEADER]: session };
    const { socket, ask, greeting } = await open({ url: socketUrl(emu), headers });
    expect(greeting).toBe(`session ${session}`);
    expect(await ask("héllo")).toBe("echo: héllo");

    socket.send(Buffer.alloc(35_000), { fin: false });
    socket.send(Buffer.alloc(35_000));
    expect(await ask("size")).toBe("70000");
    expectNothingAboveInfo(emu);

    socket.send(Buffer.alloc(70_000));
    expect((await once(socket, "close"))[0]).toBe(1009);
    expect(findingsOf(emu, "websocket-limit")).toHaveLength(1);
  });

  test("the npm SDK's helper converses with signed headers and with a presigned URL", async () => {
    const emu = await start();
    const sessionId = newSessionId();
    const signed = await sdkHelper(emu).generateWsConnection({ runtimeArn: emu.runtime("agent").arn, sessionId });

    for (const connection of [signed, { url: await presign(emu, sessionId) }]) {
      const { ask, greeting } = await open(connection);
      expect([greeting, await ask("hi")]).toEqual([`session ${sessionId}`, "echo: hi"]);
    }
    expectNothingAboveInfo(emu);
  });

  test("the npm SDK's helper converses with a token", async () => {
    const emu = await start(JWT);
    const options = { runtimeArn: emu.runtime("agent").arn, bearerToken: await emu.token("agent") };
    const { ask } = await open(await sdkHelper(emu).generateWsConnectionOAuth(options));
    expect(await ask("hi")).toBe("echo: hi");
    expectNothingAboveInfo(emu);
  });

  describeWithChromium("a Chromium page", () => {
    test("converses with a token in its subprotocols", async () => {
      const emu = await start(JWT);
      const session = newSessionId();
      const protocol = "base64UrlBearerAuthorization";
      const token = Buffer.from(await emu.token("agent")).toString("base64url");
      const outcome = await (await emptyPage()).evaluate(converseInPage, {
        url: `${socketUrl(emu)}?X-Amzn-Bedrock-AgentCore-Runtime-Session-Id=${session}`,
        protocols: [`${protocol}.${token}`, protocol],
      });

      expect(outcome).toEqual({ messages: [`session ${session}`, "echo: hi"], code: 1000, protocol });
      expectNothingAboveInfo(emu);
    });
  });
}

describe("WebSocket to the npm BedrockAgentCoreApp", () => conversations(() => nodeAgents.http));

describeWithPython("WebSocket to the PyPI BedrockAgentCoreApp", () => {
  describe("in a process", () => conversations(() => pythonAgents.http));
  describeWithDocker("in a container", () => conversations(() => imageOf(agentFile("http_app.py"))));
});
