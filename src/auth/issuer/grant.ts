import { unescape as percentDecode } from "node:querystring";
import type { Config, JwtAuthorizer, RuntimeConfig } from "../../config/types.js";
import { overlaps } from "../jwt/claims.js";
import { OAuthError } from "./oauth-request.js";

/** What a client asked for. */
export interface Ask {
  clientId: string;
  resource: string | undefined;
  scope: string | undefined;
}

type IssuerRuntime = RuntimeConfig & { auth: JwtAuthorizer };

/** Picks the runtime that a client wants, and the claims closest to its request that the runtime allows. */
export function grant(ask: Ask, config: Config) {
  const candidates = config.runtimes.filter(
    (runtime): runtime is IssuerRuntime => runtime.auth.type === "jwt" && !runtime.auth.discoveryUrl,
  );
  const scopes = ask.scope?.split(" ").filter(Boolean) ?? [];
  const runtime = ask.resource ? byResource(ask.resource, candidates) : byRules(ask.clientId, scopes, candidates);
  if (!runtime) {
    const names = candidates.map(({ name }) => name).join(", ") || "there are none";
    throw new OAuthError("invalid_target", `Set resource to the URL of a runtime that trusts this issuer: ${names}.`);
  }
  const { allowedClients = [ask.clientId], allowedScopes = [] } = runtime.auth;
  const claims = {
    client_id: allowedClients.includes(ask.clientId) ? ask.clientId : allowedClients[0],
    scope: (overlaps(allowedScopes, scopes) ? scopes : [...scopes, ...allowedScopes]).join(" ") || undefined,
  };
  return { runtime, claims };
}

/** `resource` is a runtime's URL, or just its label: an ARN, an id or a name. */
function byResource(resource: string, candidates: IssuerRuntime[]): IssuerRuntime | undefined {
  const inUrl = /\/runtimes\/([^?#]+)\/(invocations|ws)\b/.exec(resource)?.[1];
  const label = percentDecode(inUrl ?? resource);
  return candidates.find(({ arn, id, name }) => [arn, id, name].includes(label));
}

/** Clients written for Cognito send no `resource`, so their id and scopes have to tell. */
function byRules(clientId: string, scopes: string[], candidates: IssuerRuntime[]): IssuerRuntime | undefined {
  if (candidates.length === 1) return candidates[0];
  const withClient = candidates.filter(({ auth }) => auth.allowedClients?.includes(clientId));
  const hasScope = ({ auth }: IssuerRuntime) => overlaps(auth.allowedScopes ?? [], scopes);
  return withClient.find(hasScope) ?? withClient[0] ?? candidates.find(hasScope);
}
