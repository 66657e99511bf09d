import type { RuntimeConfig } from "../config/types.js";
import type { Identities } from "./identities.js";
import type { Credentials } from "./types.js";

/** One set of role keys is handed out for this long, and lasts until the last session that got it must have ended. */
const HANDED_OUT_SECONDS = 12 * 3600;

/** The AWS keys for one version's agents: the developer's if asked for, else its execution role's, else none. */
export function agentCredentials(
  { executionRole, maxLifetime }: RuntimeConfig,
  identities: Identities,
  developer: (() => Credentials) | undefined,
): () => Credentials | undefined {
  if (developer) return developer;
  if (!executionRole) return () => undefined;
  let issued: { credentials: Credentials; until: number } | undefined;
  return () => {
    if (!issued || issued.until < Date.now()) {
      const credentials = identities.executionCredentials(executionRole, HANDED_OUT_SECONDS + maxLifetime);
      issued = { credentials, until: Date.now() + HANDED_OUT_SECONDS * 1000 };
    }
    return issued.credentials;
  };
}
