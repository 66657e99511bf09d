import type { Call } from "../call.js";
import { splitTarget } from "../routes.js";

/** STS shares the port. Its query protocol has one path, which AgentCore does not use. */
export function isStsRequest({ method, target, headers }: Call): boolean {
  const { path, query } = splitTarget(target);
  const isForm = method === "POST" && headers["content-type"]?.startsWith("application/x-www-form-urlencoded");
  return path === "/" && (isForm || query.has("Action"));
}

export async function sts(call: Call): Promise<void> {
  const { exchange, context } = call;
  const { handleSts } = await import("../../auth/sts/handler.js");
  const answer = await handleSts(call.inbound, call.body.buffer ?? Buffer.alloc(0), {
    ...context.auth,
    requestId: exchange.id,
    config: context.config(),
    report: context.journal.findings.report,
  });
  exchange.operation = answer.operation;
  exchange.errorType = answer.errorType ?? null;
  exchange.explanation = answer.explanation ?? null;
  call.answer(answer.status, { "content-type": answer.contentType }, answer.body);
}
