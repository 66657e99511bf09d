import { join } from "node:path";
import { execa } from "execa";
import { describe, expect } from "vitest";
import { nodeAgents, pythonAgents } from "../support/agents.js";
import { tempDir } from "../support/emulator.js";
import { describeWithPython, python } from "../support/python.js";

/** Declares `suite` once for the agents on the Node SDKs and once for those on the Python SDKs. */
export function describeEachLanguage(title, suite) {
  describe(`${title} in Node`, () => suite(nodeAgents, "node"));
  describeWithPython(`${title} in Python`, () => suite(pythonAgents, "python"));
}

export function expectNothingAboveInfo(emu) {
  expect(emu.findings().filter(({ severity }) => severity !== "info")).toEqual([]);
}

/** A path for a streaming agent to wait on. */
export const newGate = () => join(tempDir(), "gate");

/** Runs a Python client from this folder, whose whole environment is the endpoint and keys, and parses its output. */
export async function runPythonClient(emu, script, ...args) {
  const { endpoint, region, credentials } = emu.clientConfig();
  const home = tempDir();
  const { stdout } = await execa(python, [join(import.meta.dirname, script), ...args], {
    extendEnv: false,
    env: {
      HOME: home,
      USERPROFILE: home,
      SYSTEMROOT: process.env.SYSTEMROOT,
      AWS_ENDPOINT_URL_BEDROCK_AGENTCORE: endpoint,
      AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL: endpoint,
      AWS_DEFAULT_REGION: region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: "true",
    },
  });
  return JSON.parse(stdout);
}
