import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { BedrockAgentCoreClient } from "@aws-sdk/client-bedrock-agentcore";
import { onTestFinished } from "vitest";
import { startEmulator } from "../../src/index.ts";

export const SESSION_HEADER = "x-amzn-bedrock-agentcore-runtime-session-id";
export const PROBE_FILE = join(import.meta.dirname, "../agents/probe.js");

/** A runtime that runs the scriptable agent. */
export const probe = (settings = {}) => ({
  command: [process.execPath, PROBE_FILE, settings.protocol ?? "HTTP"],
  ...settings,
});

export const newSessionId = () => randomUUID();

/** An emulator that stops when the running test ends. */
export async function emulate(options = { runtimes: { agent: probe() } }) {
  const emu = await startEmulator(options);
  onTestFinished(() => emu.stop());
  return emu;
}

/** A real AWS SDK client, with retries off unless `settings` says otherwise. */
export function awsClient(emu, { principal, Client = BedrockAgentCoreClient, ...settings } = {}) {
  const client = new Client({ ...emu.clientConfig(principal), maxAttempts: 1, ...settings });
  onTestFinished(() => client.destroy());
  return client;
}

/** Sends an authorized JSON call and returns the `Response`, unread. */
export function send(emu, payload = {}, { runtime = "agent", session, headers, query = "", signal, as } = {}) {
  return (as ? emu.fetchAs(as) : emu.fetch)(emu.runtime(runtime).url + query, {
    method: "POST",
    headers: { "content-type": "application/json", ...(session && { [SESSION_HEADER]: session }), ...headers },
    body: JSON.stringify(payload),
    signal,
  });
}

/** As `send`, with the answer read. `json` is set where the answer is JSON. */
export async function call(emu, payload, options) {
  const response = await send(emu, payload, options);
  const text = await response.text();
  const headers = Object.fromEntries(response.headers);
  const json = text && headers["content-type"]?.includes("application/json") ? JSON.parse(text) : undefined;
  return { status: response.status, headers, text, json };
}

export const findingsOf = (emu, id) => emu.findings().filter((finding) => finding.id === id);

/** A folder holding `files` (relative path to content), removed when the running test ends. */
export function tempDir(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "emu-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}
