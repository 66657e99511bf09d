// The agent behind the demo runtimes. Like a real one, it listens on its contract port. Usage: demo-agent.js [PROTOCOL]
import { createServer, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { parseObject } from "../json.js";
import { CONTRACT, PROTOCOLS } from "../platform/contract.js";
import { MAX_HEADER_BYTES } from "../platform/limits.js";
import { a2a, agentCard } from "./a2a.js";
import { agui } from "./agui.js";
import { http } from "./http.js";
import { mcp } from "./mcp.js";
import { type Reply, send } from "./reply.js";

const protocol = PROTOCOLS.find((name) => name === process.argv[2]) ?? "HTTP";
const answer = { HTTP: http, MCP: mcp, A2A: a2a, AGUI: agui }[protocol];
const { port, path } = CONTRACT[protocol];
let calls = 0;

async function route(req: IncomingMessage): Promise<Reply> {
  if (req.url === "/ping") return { json: { status: "Healthy" } };
  if (protocol === "A2A" && req.url?.startsWith("/.well-known/agent")) {
    return { json: agentCard(process.env.AGENTCORE_RUNTIME_URL) };
  }
  if (req.method !== "POST" || req.url !== path) return { status: 404, json: { error: "Not found" } };
  const payload = parseObject((await text(req)) || "{}");
  if (!payload) return { status: 400, json: { error: "The payload must be a JSON object." } };
  return answer({ payload, headers: req.headers, number: ++calls });
}

process.on("SIGTERM", () => process.exit(0));
createServer({ maxHeaderSize: MAX_HEADER_BYTES }, (req, res) => {
  route(req)
    .then((reply) => send(res, reply))
    .catch(() => res.destroy());
}).listen(port, "0.0.0.0");
