import { type DemoCall, echo, type Reply, words } from "./reply.js";

/** Echoes `prompt`, with the headers that got through. `"stream": true` makes it answer word by word. */
export function http({ payload, headers, number }: DemoCall): Reply {
  const result = echo(payload.prompt, number);
  return payload.stream
    ? { events: words(result).map((text) => ({ text })) }
    : { json: { result, calls: number, headers } };
}
