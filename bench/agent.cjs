// The smallest agent that meets the contract, so that the figures are the proxy's. Usage: agent.cjs [PORT]
const { once } = require("node:events");
const { createServer } = require("node:http");
const { setTimeout: delay } = require("node:timers/promises");

/** Each event holds the time at which it was written. */
async function tick(res, count) {
  for (let i = 0; i < count; i++) {
    res.write(`data: ${process.hrtime.bigint()}\n\n`);
    await delay(2);
  }
}

async function flood(res, megabytes) {
  const megabyte = Buffer.alloc(1_000_000, "x");
  for (let i = 0; i < megabytes; i++) if (!res.write(megabyte)) await once(res, "drain");
}

const STREAMS = { "text/x-ticks": tick, "text/x-flood": flood };

function answer(req, res) {
  const stream = req.headers.accept && STREAMS[req.headers.accept.split(";")[0]];
  if (stream) {
    res.writeHead(200, { "content-type": "text/event-stream" });
    return stream(res, Number(req.headers.accept.split("=")[1])).then(() => res.end());
  }
  res.setHeader("content-type", "application/json");
  res.end(req.url === "/ping" ? '{"status":"Healthy"}' : '{"result":"Hello from the agent"}');
}

process.on("SIGTERM", () => process.exit(0));
createServer((req, res) => req.resume().on("end", () => answer(req, res))).listen(
  Number(process.argv[2] ?? 8080),
  "0.0.0.0",
);
