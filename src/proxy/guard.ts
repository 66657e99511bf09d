import type { IncomingHttpHeaders } from "node:http";
import type { Config } from "../config/types.js";
import type { PlatformError } from "../platform/errors.js";
import { ownError } from "../platform/messages.js";
import { isAgentCoreHost, isLoopback } from "../platform/names.js";

const AUTHORITY = /^(\[[\da-f:.]+\]|[\w.-]+)(?::\d{1,5})?$/i;

const hostnameOf = (authority: string) => AUTHORITY.exec(authority)?.[1]?.toLowerCase();

/**
 * Keeps web pages out. The emulator starts programs, has well-known keys and copies a CORS policy of `*`, so a
 * foreign `Origin`, or a foreign `Host` after DNS rebinding, must get no further.
 */
export class Guard {
  readonly #ownNames = new Set<string>();

  constructor(private readonly config: () => Config) {}

  addOwnName(hostname: string): void {
    this.#ownNames.add(hostname.toLowerCase());
  }

  /** Returns the emulator's origin as this caller knows it, or the refusal. */
  check({ host = "", origin }: IncomingHttpHeaders): string | PlatformError {
    const { allowedHosts, allowedOrigins } = this.config();
    const hostname = hostnameOf(host);
    if (!hostname || !(this.#isOwn(hostname) || allowedHosts.some((allowed) => hostnameOf(allowed) === hostname))) {
      const message = `the Host ${JSON.stringify(host)} is not one of this emulator's names.`;
      return ownError("AccessDenied", { message, fix: "If you meant it, add it to `allowedHosts`.", key: "host" });
    }
    // Only `exec --intercept` brings AWS's own host names here, and it has taken the TLS off.
    const own = `${isAgentCoreHost(hostname) ? "https" : "http"}://${host}`;
    if (origin !== undefined && origin !== own && !allowedOrigins.includes(origin)) {
      const page = hostnameOf(origin.replace(/^https?:\/\//, ""));
      if (!page || !this.#isOwn(page)) {
        const message = `the Origin ${JSON.stringify(origin)} may not call this emulator.`;
        return ownError("AccessDenied", {
          message,
          fix: "If you meant it, add it to `allowedOrigins`.",
          key: "origin",
        });
      }
    }
    return own;
  }

  #isOwn(hostname: string): boolean {
    return isLoopback(hostname) || this.#ownNames.has(hostname) || isAgentCoreHost(hostname);
  }
}
