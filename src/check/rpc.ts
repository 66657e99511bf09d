import { isObject, type JsonObject, parseObject } from "../json.js";

export const METHOD_NOT_FOUND = -32601;

export interface RpcAnswer {
  result: JsonObject | undefined;
  error: JsonObject | undefined;
}

/** Finds the JSON-RPC response in a body that is JSON or a stream of server-sent events. */
export function readRpcAnswer(body: string): RpcAnswer {
  const events = body.replace(/\r\n?/g, "\n").split("\n\n").map(dataOf);
  const messages = [body, ...events].map(parseObject);
  const { result, error } = messages.find((message) => message?.result || message?.error) ?? {};
  return { result: isObject(result) ? result : undefined, error: isObject(error) ? error : undefined };
}

function dataOf(event: string): string {
  const lines = event.split("\n").filter((line) => line.startsWith("data:"));
  return lines.map((line) => line.slice("data:".length)).join("\n");
}
