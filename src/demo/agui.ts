import { randomUUID } from "node:crypto";
import { isObject } from "../json.js";
import { type DemoCall, echo, type Reply, words } from "./reply.js";

export function agui({ payload: { threadId, runId, messages }, number }: DemoCall): Reply {
  const messageId = randomUUID();
  const text = echo([messages].flat().findLast(isObject)?.content, number);
  return {
    events: [
      { type: "RUN_STARTED", threadId, runId },
      { type: "TEXT_MESSAGE_START", messageId, role: "assistant" },
      ...words(text).map((delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId, delta })),
      { type: "TEXT_MESSAGE_END", messageId },
      { type: "RUN_FINISHED", threadId, runId },
    ],
  };
}
