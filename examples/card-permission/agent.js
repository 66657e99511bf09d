// The least that an A2A runtime serves: a ping, a card and an answer.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const routes = {
  "/ping": () => ({ status: "Healthy" }),
  "/.well-known/agent-card.json": () => ({
    name: "weather",
    supportedInterfaces: [
      { url: process.env.AGENTCORE_RUNTIME_URL, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    ],
  }),
  "/": async (request) => ({
    jsonrpc: "2.0",
    id: (await json(request)).id,
    result: { message: { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: "Sunny" }] } },
  }),
};

createServer(async (request, response) => {
  const body = await routes[request.url]?.(request);
  response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(body));
}).listen(9000, "0.0.0.0");
