import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";

/** A request with exactly these headers, which `fetch` would add to or refuse. */
export async function rawRequest(url, { method = "POST", headers = {}, body, path } = {}) {
  const req = request(url, { method, headers, agent: false, maxHeaderSize: 256 * 1024, ...(path && { path }) });
  req.end(body === undefined ? undefined : Buffer.from(body));
  const [res] = await once(req, "response");
  const text = Buffer.concat(await res.toArray()).toString();
  const json = res.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
  return { status: res.statusCode, headers: res.headers, text, json };
}

export async function openSocket(url) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  return socket;
}

/** All that arrives until the socket closes, however it does. */
export function readToClose(socket) {
  let text = "";
  socket.setEncoding("latin1").on("data", (chunk) => {
    text += chunk;
  });
  return new Promise((resolve) => socket.on("close", () => resolve(text)));
}
