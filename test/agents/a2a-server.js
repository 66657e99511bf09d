// An @a2a-js/sdk 1.x server. With --fill-version it takes a missing A2A-Version as 1.0.
import { randomUUID } from "node:crypto";
import { AgentCard, Message } from "a2a-sdk-v1";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-v1/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "a2a-sdk-v1/server/express";
import express from "express";

const card = AgentCard.fromJSON({
  name: "echo",
  description: "Repeats what it is told",
  version: "1.0.0",
  capabilities: { streaming: true },
  supportedInterfaces: [{ url: process.env.AGENTCORE_RUNTIME_URL, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
  async execute({ userMessage, contextId }, bus) {
    const parts = [{ text: `echo: ${userMessage.parts[0].content.value}` }];
    bus.publish(
      AgentEvent.message(Message.fromJSON({ messageId: randomUUID(), contextId, role: "ROLE_AGENT", parts })),
    );
    bus.finished();
  },
});

const app = express();
if (process.argv.includes("--fill-version")) {
  app.use((req, _res, next) => {
    req.headers["a2a-version"] ??= "1.0";
    next();
  });
}
app.get("/ping", (_req, res) => res.json({ status: "Healthy" }));
app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
app.listen(9000, "0.0.0.0");
