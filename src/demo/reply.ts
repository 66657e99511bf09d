import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import type { JsonObject } from "../json.js";

/** Long enough to watch a stream arrive. */
const PAUSE_MS = 40;

export interface DemoCall {
  payload: JsonObject;
  headers: IncomingHttpHeaders;
  /** Counts from 1 in each sandbox, and so shows which calls share a session. */
  number: number;
}

export interface Reply {
  status?: number;
  json?: object;
  events?: object[];
}

export const echo = (text: unknown, call: number) =>
  `You said ${JSON.stringify(text ?? "")}. This is call ${call} of this session.`;

export const words = (text: string) => text.split(/(?<= )/);

export const rpcResult = ({ id }: JsonObject, result: object) => ({ jsonrpc: "2.0", id, result });

export const rpcError = ({ id = null }: JsonObject, code: number, message: string) => ({
  jsonrpc: "2.0",
  id,
  error: { code, message },
});

export async function send(res: ServerResponse, { status = 200, json, events }: Reply): Promise<void> {
  res.writeHead(status, { "content-type": events ? "text/event-stream" : "application/json" });
  for (const event of events ?? []) {
    res.write(`data: ${JSON.stringify(event)}\n\n`);
    await delay(PAUSE_MS);
  }
  res.end(json && `${JSON.stringify(json)}\n`);
}
