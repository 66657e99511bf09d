import type { Context } from "../proxy/context.js";
import { handleDataPlane } from "../proxy/data-plane.js";
import type { Guard } from "../proxy/guard.js";
import { type Handler, isWebSocketHandshake } from "../proxy/listener.js";
import type { Operator } from "./app.js";

const NOT_THE_PLATFORM = /^\/(_emu|_issuer|\.well-known\/[\w-]+\/_issuer)([/?]|$)/;

/** Guards every request, then sends it to the data plane or, loading that on first use, to the rest. */
export function frontDoor(context: Context, guard: Guard, operator?: Operator): Handler {
  let app: Promise<Handler> | undefined;
  return (req, res) => {
    const verdict = guard.check(req.headers);
    // An intercepted client believes that it is talking to AWS, and gets nothing else.
    const isLocal = typeof verdict === "string" && verdict.startsWith("http:");
    if (isLocal && NOT_THE_PLATFORM.test(req.url ?? "") && !isWebSocketHandshake(req)) {
      app ??= import("./app.js").then(({ createApp }) => createApp(context, operator));
      app.then((handle) => handle(req, res)).catch(() => res.destroy());
    } else handleDataPlane(context, req, res, verdict).catch(() => res.destroy());
  };
}
