import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect, isIP, isIPv6, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import type { Target } from "./user-proxy.js";

export async function dial({ host, port }: Target, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ host, port, signal, noDelay: true, allowHalfOpen: true });
  await once(socket, "connect");
  return socket;
}

export async function dialThrough(proxy: URL, { host, port }: Target, signal: AbortSignal): Promise<Socket> {
  const authority = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(percentDecode(`${proxy.username}:${proxy.password}`)).toString("base64");
  const request = (proxy.protocol === "https:" ? https : http).request(proxy.origin, {
    method: "CONNECT",
    path: authority,
    headers: { host: authority, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) },
    // Left out, it would be taken from `Host`, which names the target and not the proxy.
    servername: isIP(hostOf(proxy)) ? "" : proxy.hostname,
    agent: false,
    signal,
  });
  const [{ statusCode }, socket, head] = await once(request.end(), "connect");
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`the proxy at ${proxy.host} answered ${statusCode}`);
  }
  socket.unshift(head);
  return socket;
}

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}
