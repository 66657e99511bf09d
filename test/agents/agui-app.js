// AG-UI on the npm BedrockAgentCoreApp. It repeats the last message, word by word.
import { EventType } from "@ag-ui/client";
import { BedrockAgentCoreApp } from "bedrock-agentcore/runtime";
import { gateOpened } from "./gate.js";

async function* run({ threadId, runId, messages, forwardedProps }) {
  const messageId = "reply";
  yield { type: EventType.RUN_STARTED, threadId, runId };
  yield { type: EventType.TEXT_MESSAGE_START, messageId, role: "assistant" };
  for (const delta of messages.at(-1).content.split(" ")) {
    yield { type: EventType.TEXT_MESSAGE_CONTENT, messageId, delta };
    await gateOpened(forwardedProps?.gate);
  }
  yield { type: EventType.TEXT_MESSAGE_END, messageId };
  yield { type: EventType.RUN_FINISHED, threadId, runId };
}

new BedrockAgentCoreApp({ invocationHandler: { process: run } }).run();
