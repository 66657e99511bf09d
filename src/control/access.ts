import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";

const digest = (text: string) => createHash("sha256").update(text).digest();

/** Who may use the control API and mint tokens: anyone on loopback; elsewhere, only the bearer of the token. */
export function operatorCheck(loopback: boolean, token: string | undefined): (req: IncomingMessage) => boolean {
  if (loopback) return () => true;
  if (!token) return () => false;
  const expected = digest(`Bearer ${token}`);
  return ({ headers }) => timingSafeEqual(digest(headers.authorization ?? ""), expected);
}
