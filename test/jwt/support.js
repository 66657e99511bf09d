import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { decodeJwt, decodeProtectedHeader, SignJWT } from "jose";
import { SESSION } from "../auth/signing.js";
import { call, findingsOf } from "../support/emulator.js";

export const NO_KEY = "Invalid inbound token";
export const BAD_SIGNATURE = "Invalid Bearer token";
export const EXPIRED = "Ineffectual token, will expire within the next minute";
export const DENIED = "Authorization denied";
export const mismatch = (claim) => `Claim '${claim}' value mismatch with configuration.`;

export const now = () => Math.floor(Date.now() / 1000);
export const encodePart = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const claimRule = (name, type, operator, value) => ({
  inboundTokenClaimName: name,
  inboundTokenClaimValueType: type,
  authorizingClaimMatchValue: {
    claimMatchOperator: operator,
    claimMatchValue: Array.isArray(value) ? { matchValueStringList: value } : { matchValueString: value },
  },
});

export const rsaKeys = (modulusLength = 2048) => generateKeyPairSync("rsa", { modulusLength });
export const ecKeys = (namedCurve = "P-256") => generateKeyPairSync("ec", { namedCurve });

/** The claims and header of `token`, signed with another key. */
export const signAgain = (token, key, header) =>
  new SignJWT(decodeJwt(token)).setProtectedHeader({ ...decodeProtectedHeader(token), ...header }).sign(key);

export function withClaims(token, claims) {
  const [header, , signature] = token.split(".");
  return `${header}.${encodePart({ ...decodeJwt(token), ...claims })}.${signature}`;
}

export const explanations = (emu) => findingsOf(emu, "auth-refused").map(({ message, fix }) => `${message} ${fix}`);

/** "accepted" if an HTTP runtime's agent answers a call with this token, or else the message of the 401. */
export async function verdict(emu, token, runtime = "agent") {
  const headers = { authorization: `Bearer ${await token}` };
  const { status, json, text } = await call(emu, {}, { runtime, session: SESSION, headers });
  if (status === 401) return json.error.message;
  return status === 200 && json.instance ? "accepted" : `${status} ${text}`;
}

/** An OIDC issuer on loopback. Set `faults.discovery` or `faults.keys` to a handler that answers in its place. */
export async function startIssuer() {
  const server = createServer((req, res) => {
    const part = req.url === "/keys" ? "keys" : "discovery";
    issuer.asked.push(part);
    if (issuer.faults[part]) return issuer.faults[part](res);
    res.end(JSON.stringify(part === "keys" ? { keys: issuer.keys } : { issuer: url, jwks_uri: `${url}/keys` }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const issuer = {
    url,
    discoveryUrl: `${url}/.well-known/openid-configuration`,
    keys: [],
    faults: {},
    asked: [],
    close: () => void server.close().closeAllConnections(),
    /** Publishes a key, and returns the function that signs tokens with it. */
    addKey({ alg = "ES256", kid = randomUUID(), keys = ecKeys() } = {}) {
      issuer.keys.push({ ...keys.publicKey.export({ format: "jwk" }), kid });
      return (header) =>
        new SignJWT({ iss: url, sub: "ada", client_id: "web", exp: now() + 600 })
          .setProtectedHeader({ alg, kid, ...header })
          .sign(keys.privateKey);
    },
  };
  return issuer;
}

export const hangUp = (res) => res.destroy();
