import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";

/** The names of the tools that the official client finds on a runtime. */
export async function listToolsOf(emu, runtime = "agent") {
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(emu.runtime(runtime).url), { fetch: emu.fetch }));
  return (await client.listTools()).tools.map(({ name }) => name);
}
