import { type CryptoKey, compactVerify, decodeJwt, decodeProtectedHeader, errors, type JWTVerifyGetKey } from "jose";
import { messageOf } from "../../errors.js";
import type { Claims } from "./claims.js";
import type { KeySet } from "./key-sets.js";
import { shown, unauthorized, unreachable, WIRE } from "./refusals.js";

const ALGORITHMS = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519".split(" ");

export interface Token {
  compact: string;
  header: { alg?: string; kid?: string };
  /** Not to be trusted until `checkSignature` has passed. */
  claims: Claims;
}

export function parseToken(compact: string): Token | undefined {
  try {
    return { compact, header: decodeProtectedHeader(compact), claims: decodeJwt(compact) };
  } catch {
    return undefined;
  }
}

export async function checkSignature({ compact, header }: Token, keySet: KeySet, noKeyFix: string): Promise<void> {
  const { alg = "", kid } = header;
  if (!ALGORITHMS.includes(alg)) {
    throw unauthorized(WIRE.noKey, {
      message: `The token's \`alg\` is ${shown(header.alg)}, and only asymmetric algorithms are accepted.`,
      fix: "Sign it with a key that the issuer publishes, using RS256 for instance.",
    });
  }
  const keys = await matchingKeys(keySet.keys, { ...header, alg }).catch((error) => {
    throw unreachable(`the keys of ${keySet.issuer}`, error);
  });
  if (keys.length === 0) {
    throw unauthorized(WIRE.noKey, {
      message: `The token's \`kid\` is ${shown(kid)}, and ${keySet.issuer} publishes no such ${alg} key.`,
      fix: noKeyFix,
    });
  }
  await Promise.any(keys.map((key) => compactVerify(compact, key))).catch((failure: AggregateError) => {
    throw unauthorized(WIRE.badSignature, {
      message: `The token does not verify with the key of ${keySet.issuer}: ${messageOf(failure.errors[0])}.`,
      fix: "Send the token whole and unchanged, as the issuer signed it.",
    });
  });
}

/** A token with no `kid` can match several keys. */
async function matchingKeys(keys: JWTVerifyGetKey, header: Token["header"] & { alg: string }) {
  try {
    return [await keys(header, { payload: "", signature: "" })];
  } catch (error) {
    if (error instanceof errors.JWKSNoMatchingKey) return [];
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    const candidates: CryptoKey[] = [];
    for await (const key of error) candidates.push(key);
    return candidates;
  }
}
