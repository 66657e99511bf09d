import { createHash, randomBytes } from "node:crypto";
import { GetAgentCardCommand, InvokeAgentRuntimeCommand } from "@aws-sdk/client-bedrock-agentcore";
import { expect, test } from "vitest";
import { awsClient, call, emulate, newSessionId, probe, SESSION_HEADER, send } from "../support/emulator.js";
import { rawRequest } from "../support/raw.js";
import { reader } from "../support/streams.js";

const accept = "application/json, text/event-stream";

test.each([
  ["HTTP", "/invocations"],
  ["MCP", "/mcp"],
  ["A2A", "/"],
  ["AGUI", "/invocations"],
])("%s reaches its contract port at %s, with no query", async (protocol, path) => {
  const emu = await emulate({ runtimes: { agent: probe({ protocol }) } });
  const { json } = await call(emu, {}, { headers: { accept }, query: "?qualifier=DEFAULT&x=1" });
  expect(json.url).toBe(path);
});

test("`port` and `path` override the contract's", async () => {
  const settings = { port: 8123, path: "/v2/run", environmentVariables: { PROBE_PORT: "8123" } };
  const emu = await emulate({ runtimes: { agent: probe(settings) } });
  expect((await call(emu)).json.url).toBe("/v2/run");
});

test("a label is an ARN, encoded or not, an id or a name, with or without a trailing slash", async () => {
  const emu = await emulate();
  const { arn, id } = emu.runtime("agent");
  const headers = { [SESSION_HEADER]: newSessionId() };
  const instances = new Set();
  for (const label of [encodeURIComponent(arn), arn, id, "agent"]) {
    for (const slash of ["", "/"]) {
      const response = await emu.fetch(`${emu.url}/runtimes/${label}/invocations${slash}`, { method: "POST", headers });
      expect(response.status, label + slash).toBe(200);
      instances.add((await response.json()).instance);
    }
  }
  expect(instances.size).toBe(1);
});

test("one id on two endpoints is two sessions, and a version number is no qualifier", async () => {
  const emu = await emulate({ runtimes: { agent: probe({ endpoints: ["prod"] }) } });
  const session = newSessionId();
  const [plain, named, prod, version] = await Promise.all(
    ["", "?qualifier=DEFAULT", "?qualifier=prod", "?qualifier=1"].map((query) => call(emu, {}, { session, query })),
  );
  expect(named.json.instance).toBe(plain.json.instance);
  expect(prod.json.instance).not.toBe(plain.json.instance);
  expect(version.status).toBe(404);
  expect(version.json.message).toBe(
    `No endpoint or agent found with qualifier '1' for agent '${emu.runtime("agent").arn}'`,
  );
});

test("an unknown runtime is refused by authentication before it is found missing", async () => {
  const emu = await emulate();
  const agentRuntimeArn = emu.runtime("agent").arn.replace("agent-", "other-");
  const invoking = awsClient(emu).send(new InvokeAgentRuntimeCommand({ agentRuntimeArn, payload: "{}" }));
  await expect(invoking).rejects.toMatchObject({ name: "ResourceNotFoundException" });
  expect((await rawRequest(`${emu.url}/runtimes/other/invocations`)).status).toBe(403);
  expect(emu.sessions.list()).toEqual([]);
});

test.each([0, 1, 70_000, 3_000_000])("a binary body of %i bytes arrives byte for byte", async (size) => {
  const emu = await emulate();
  const payload = randomBytes(size);
  const { response } = await awsClient(emu).send(
    new InvokeAgentRuntimeCommand({ agentRuntimeArn: emu.runtime("agent").arn, payload }),
  );
  const { bytes, sha256 } = JSON.parse(await response.transformToString());
  expect({ bytes, sha256 }).toEqual({ bytes: size, sha256: createHash("sha256").update(payload).digest("hex") });
});

test("a chunk reaches the caller before the agent has written the next", async () => {
  const emu = await emulate();
  const session = newSessionId();
  const stream = reader(await send(emu, { chunks: 3, hold: true }, { session }));
  expect(await stream.next()).toBe("data: 1\n\n");
  await call(emu, { release: true }, { session });
  expect(await stream.rest()).toBe("data: 2\n\ndata: 3\n\n");
});

test("a caller that does not read holds the agent back, and a stream may pass 100 MB", async () => {
  const emu = await emulate();
  const session = newSessionId();
  const response = await send(emu, { flood: 120 }, { session });
  const flooded = async () => (await call(emu, {}, { session })).json.flooded;
  const readings = [];
  const standsStill = async () => readings.push(await flooded()) > 10 && new Set(readings.slice(-10)).size === 1;
  await expect.poll(standsStill).toBe(true);
  expect(readings.at(-1)).toBeLessThan(60);

  let bytes = 0;
  for await (const chunk of response.body) bytes += chunk.length;
  expect(bytes).toBe(120_000_000);
});

test("the card is fetched from the agent, with a URL that works for this caller", async () => {
  const emu = await emulate({ runtimes: { agent: probe({ protocol: "A2A", auth: "none" }) } });
  const { arn, url } = emu.runtime("agent");
  const { agentCard } = await awsClient(emu).send(new GetAgentCardCommand({ agentRuntimeArn: arn }));
  expect(agentCard).toEqual({ name: "probe", path: "/.well-known/agent-card.json", url });

  const { json } = await rawRequest(`${url}/.well-known/agent-card.json`, {
    method: "GET",
    headers: { host: "localhost:9" },
  });
  expect(json.url).toBe(url.replace(emu.url, "http://localhost:9"));
  expect((await rawRequest(`${url}/health`, { method: "GET" })).status).toBe(404);
});

test("the platform answers preflights itself, even for a runtime that does not exist", async () => {
  const emu = await emulate();
  const url = `${emu.url}/runtimes/nobody/invocations`;
  const asked = { "access-control-request-method": "POST", "access-control-request-headers": "authorization,x-tenant" };
  const preflight = await rawRequest(url, {
    method: "OPTIONS",
    headers: { origin: "http://localhost:5173", ...asked },
  });
  expect(preflight.status).toBe(200);
  expect(preflight.headers).toMatchObject({
    "content-length": "0",
    "access-control-allow-origin": "*",
    "access-control-allow-methods": "POST",
    "access-control-allow-headers": "authorization,x-tenant",
    "access-control-max-age": "172800",
  });

  const withoutOrigin = await rawRequest(url, { method: "OPTIONS" });
  expect([withoutOrigin.status, withoutOrigin.headers["x-amzn-errortype"]]).toEqual([404, "UnknownOperationException"]);
  const refused = await rawRequest(url, { headers: { origin: "http://localhost:5173" } });
  expect(refused.headers["access-control-expose-headers"]).toContain("WWW-Authenticate,Date,Mcp-Session-Id");
  expect(emu.sessions.list()).toEqual([]);
});

test("an offer to upgrade to h2c, as Java sends, is an ordinary call", async () => {
  const emu = await emulate({ runtimes: { agent: probe({ auth: "none" }) } });
  const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAEAAEAA" };
  const { json } = await rawRequest(emu.runtime("agent").url, { headers, body: "hello" });
  expect(json.bytes).toBe(5);
});
