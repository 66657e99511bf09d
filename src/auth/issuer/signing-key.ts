import {
  CompactSign,
  calculateJwkThumbprint,
  createLocalJWKSet,
  exportJWK,
  generateKeyPair,
  type JSONWebKeySet,
  type JWTVerifyGetKey,
} from "jose";
import type { Claims } from "../jwt/claims.js";

export const ALGORITHM = "RS256";

export interface SigningKey {
  jwks: JSONWebKeySet;
  keys: JWTVerifyGetKey;
  sign(claims: Claims): Promise<string>;
}

/** The private half cannot be exported, and ends with the process. */
export async function createSigningKey(): Promise<SigningKey> {
  const { publicKey, privateKey } = await generateKeyPair(ALGORITHM);
  const jwk = await exportJWK(publicKey);
  const header = { alg: ALGORITHM, kid: await calculateJwkThumbprint(jwk) };
  const jwks = { keys: [{ ...jwk, ...header, use: "sig" }] };
  return {
    jwks,
    keys: createLocalJWKSet(jwks),
    // Not SignJWT, which would refuse the malformed claims that a test may want.
    sign: (claims) =>
      new CompactSign(Buffer.from(JSON.stringify(claims)))
        .setProtectedHeader({ ...header, typ: "JWT" })
        .sign(privateKey),
  };
}
