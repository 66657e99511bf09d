import { EmulatorError } from "../errors.js";
import type { Context } from "../proxy/context.js";
import { matchRuntimeRoute } from "../proxy/routes.js";

/** A `fetch` that gives each call what its runtime wants: a signature, a token or nothing. */
export function signingFetch({ config, auth, runtimes }: Context, baseUrl: string, principal: string): typeof fetch {
  return async (input, init) => {
    const request = new Request(typeof input === "string" ? new URL(input, baseUrl) : input, init);
    const { method, url } = request;
    const { origin, pathname, port } = new URL(url);
    if (port !== new URL(baseUrl).port) {
      const reason = "If an agent card named that address, have it advertise AGENTCORE_RUNTIME_URL.";
      throw new EmulatorError(
        "usage",
        `This fetch signs only for the emulator at ${baseUrl}, not for ${origin}. ${reason}`,
      );
    }
    const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
    const route = matchRuntimeRoute(method, pathname);
    const runtime = route && runtimes.find(route.label)?.runtime;

    let headers = Object.fromEntries(request.headers);
    if (!headers.authorization && runtime?.auth.type === "jwt") {
      headers.authorization = `Bearer ${await auth.issuer.tokenFor(runtime, { claims: { sub: principal } })}`;
    } else if (!headers.authorization && runtime?.auth.type !== "none") {
      const { signHeaders } = await import("../auth/sigv4/sign.js");
      const signer = { credentials: auth.identities.credentialsFor(principal), region: config().region };
      headers = signHeaders({ method, url, headers, body }, signer);
    }
    // The caller's own signal: the copy that `request` holds stops following it once that is collected.
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    return fetch(url, { ...init, method, headers, body, signal });
  };
}
