// The baseline: http-proxy with keep-alive and no auth. Usage: http-proxy.js PORT TARGET
import { Agent } from "node:http";
import httpProxy from "http-proxy";

const [port, target] = process.argv.slice(2);
httpProxy
  .createProxyServer({ target, agent: new Agent({ keepAlive: true }) })
  .on("error", (_error, _req, res) => res.destroy())
  .listen(Number(port), "127.0.0.1");
