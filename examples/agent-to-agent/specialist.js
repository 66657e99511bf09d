import { randomUUID } from "node:crypto";
import { AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";

// Callers send their messages to the URL on the card, so it must be the platform's and not this container's.
const url = process.env.AGENTCORE_RUNTIME_URL;
const card = AgentCard.fromJSON({
  name: "word-counter",
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});

async function execute({ userMessage }, bus) {
  const text = `${userMessage.parts[0].content.value.split(/\s+/).length} words`;
  bus.publish(AgentEvent.message(Message.fromJSON({ messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }] })));
  bus.finished();
}

const counter = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute });

express()
  .get("/ping", (_request, response) => response.json({ status: "Healthy" }))
  .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: counter }))
  .use(jsonRpcHandler({ requestHandler: counter, userBuilder: UserBuilder.noAuthentication }))
  .listen(9000, "0.0.0.0");
