import { randomUUID } from "node:crypto";
import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import aws4 from "aws4";
import express from "express";

// One session of the specialist serves this whole session of the orchestrator.
const session = { "x-amzn-bedrock-agentcore-runtime-session-id": randomUUID() };

/** Signs with the execution role's keys, which aws4 finds in the environment. */
function fetchImpl(url, { method = "GET", headers, body }) {
  const { host, pathname, search } = new URL(url);
  const request = { host, path: pathname + search, method, headers: { ...headers, ...session }, body };
  const signed = aws4.sign({ ...request, service: "bedrock-agentcore", region: process.env.AWS_REGION });
  return fetch(url, { method, headers: signed.headers, body });
}

const factory = new ClientFactory({
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
});

async function delegate(text) {
  const specialist = await factory.createFromUrl(`${process.env.SPECIALIST_URL}/`);
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  const reply = await specialist.sendMessage(SendMessageRequest.fromJSON({ message }));
  return { answer: reply.parts[0].content.value };
}

express()
  .get("/ping", (_request, response) => response.json({ status: "Healthy" }))
  .post("/invocations", express.json(), async (request, response) => {
    // The platform hides the body of an agent's 500, so the reason goes back in a 200.
    response.json(await delegate(request.body.prompt).catch((error) => ({ error: error.message })));
  })
  .listen(8080, "0.0.0.0");
