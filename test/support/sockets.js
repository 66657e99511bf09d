import { on, once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import WebSocket from "ws";

/** A runtime, open to all, that runs the scriptable WebSocket agent. */
export const socketProbe = (settings) => ({
  command: [process.execPath, join(import.meta.dirname, "../agents/socket-probe.js")],
  ...(!settings?.customJWTAuthorizer && { auth: "none" }),
  ...settings,
});

/** Connects and reads the agent's greeting. Rejects with the status of a refused handshake in its message. */
export async function openWebSocket(emu, { query = "", headers, protocols } = {}) {
  const url = emu
    .runtime("agent")
    .url.replace("http", "ws")
    .replace(/invocations$/, "ws");
  const socket = new WebSocket(url + query, protocols, { headers });
  onTestFinished(() => socket.terminate());
  const messages = on(socket, "message");
  const closed = new Promise((resolve) => socket.on("close", (code, reason) => resolve([code, String(reason)])));
  const next = async () => {
    const [data, binary] = (await messages.next()).value;
    return binary ? data : String(data);
  };
  const [[{ headers: answered }], greeting] = await Promise.all([once(socket, "upgrade"), next()]);
  return { socket, next, closed, answered, received: JSON.parse(greeting) };
}
