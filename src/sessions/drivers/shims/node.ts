// Preloaded into a Node agent. Moves a listen on a contract port to a private one, and reports every listen.
import net from "node:net";
import type { Listener } from "../driver.js";
import { type Report, SHIM_VARIABLE } from "./protocol.js";

const LOOPBACK = "127.0.0.1";
const [reportPort, key = "", ...movedPorts] = process.env[SHIM_VARIABLE]?.split(" ") ?? [];

function report(listen?: Report["listen"]): net.Socket {
  const socket = net.connect(Number(reportPort), LOOPBACK).unref();
  socket.on("error", () => {}); // The emulator has gone, and its watchdog is about to end this process.
  socket.write(`${JSON.stringify({ key, listen } satisfies Report)}\n`);
  return socket;
}

function reportOnceListening(server: net.Server, asked: Listener): void {
  const onListening = () => {
    const { address, port } = server.address() as net.AddressInfo;
    const socket = report({ asked, bound: { host: address, port }, pid: process.pid });
    server.once("close", () => socket.end());
  };
  server.prependOnceListener("listening", onListening);
}

/** Both forms of a TCP listen, `(options)` and `(port, host?, backlog?)`, as options. */
function optionsOf([first, ...rest]: unknown[]): net.ListenOptions {
  if (typeof first === "object" && first !== null) return first;
  return {
    port: Number(first),
    host: rest.find((value) => typeof value === "string"),
    backlog: rest.find((value) => typeof value === "number"),
  };
}

if (key) {
  const { listen } = net.Server.prototype;
  net.Server.prototype.listen = function (this: net.Server, ...args: unknown[]) {
    const options = optionsOf(args);
    const port = Number(options.port);
    if (port > 0) reportOnceListening(this, { host: options.host || "0.0.0.0", port });
    if (!movedPorts.includes(String(port))) return Reflect.apply(listen, this, args);
    const callbacks = args.filter((value) => typeof value === "function");
    return Reflect.apply(listen, this, [{ ...options, port: 0, host: LOOPBACK, ipv6Only: false }, ...callbacks]);
  };
  report().end();
}
