import { createPublicKey, randomBytes } from "node:crypto";
import { decodeProtectedHeader } from "jose";
import { afterAll, describe, expect } from "vitest";
import { emulatorTest } from "../../src/testing/vitest.ts";
import { draft, SESSION, sign, transmit, withHeaders } from "../auth/signing.js";
import { probe, SESSION_HEADER } from "../support/emulator.js";
import { socketProbe } from "../support/sockets.js";
import {
  BAD_SIGNATURE,
  encodePart,
  explanations,
  hangUp,
  NO_KEY,
  rsaKeys,
  signAgain,
  startIssuer,
  withClaims,
} from "./support.js";

const [outside, down] = await Promise.all([startIssuer(), startIssuer()]);
afterAll(() => [outside, down].forEach((issuer) => void issuer.close()));
const signOutside = outside.addKey({ alg: "RS256", keys: rsaKeys() });
const signDown = down.addKey();
down.faults.discovery = hangUp;

const AUTH = {
  builtIn: { customJWTAuthorizer: { allowedClients: ["web"] } },
  outside: { customJWTAuthorizer: { allowedClients: ["web"], discoveryUrl: outside.discoveryUrl } },
  down: { customJWTAuthorizer: { allowedClients: ["web"], discoveryUrl: down.discoveryUrl } },
  sigv4: { auth: "sigv4" },
};
const test = emulatorTest({
  allowCommands: true,
  runtimes: Object.fromEntries(
    Object.entries(AUTH)
      .flatMap(([name, auth]) => [
        [`${name}_a2a`, probe({ protocol: "A2A", ...auth })],
        [`${name}_mcp`, probe({ protocol: "MCP", ...auth })],
        [`${name}_ws`, socketProbe(auth)],
      ])
      .concat([["agent", probe()]]),
  ),
});

const HANDSHAKE = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": randomBytes(16).toString("base64"),
};
const inHeader = (token) => ({ authorization: `Bearer ${token}` });
const inSubprotocol = (token) => ({
  "sec-websocket-protocol": `base64UrlBearerAuthorization.${Buffer.from(token).toString("base64url")}, base64UrlBearerAuthorization`,
});

// `passed` is the status that good credentials get. There is no session to stop, and MCP's GET and DELETE are not served.
const ROUTES = [
  { route: "POST invocations", agent: "a2a", body: "{}", passed: 200 },
  { route: "GET invocations/.well-known/agent-card.json", agent: "a2a", passed: 200 },
  { route: "GET invocations/.well-known/agent.json", agent: "a2a", passed: 200 },
  { route: "POST stopruntimesession", agent: "a2a", body: "{}", passed: 404 },
  { route: "POST commands", agent: "a2a", body: '{"command":"echo hi"}', passed: 200 },
  { route: "GET invocations", agent: "mcp", passed: 405 },
  { route: "DELETE invocations", agent: "mcp", passed: 404 },
  { route: "GET ws", agent: "ws", headers: HANDSHAKE, passed: 101 },
];
const BROWSER_SOCKET = { ...ROUTES.at(-1), route: "GET ws (subprotocol)", carry: inSubprotocol };

function requestTo(emu, auth, { route, agent, headers, body = "" }) {
  const [method, rest] = route.split(" ");
  return draft(emu, { method, path: `/runtimes/${auth}_${agent}/${rest}`, headers, body: Buffer.from(body) });
}

const sendToken = async (emu, auth, route, token) =>
  transmit(emu, withHeaders(requestTo(emu, auth, route), (route.carry ?? inHeader)(await token)));

const foreign = rsaKeys();
const unsigned = (alg) => (token) => `${encodePart({ ...decodeProtectedHeader(token), alg })}.${token.split(".")[1]}.`;
const hmac = (encoding) => (token, jwk) => {
  const secret = createPublicKey({ key: jwk, format: "jwk" }).export(encoding);
  return signAgain(token, Buffer.from(secret), { alg: "HS256" });
};

// biome-ignore format: a table
const FORGERIES = [
  ["alg none", unsigned("none"), NO_KEY, /`alg` is "none"/],
  ["alg nOnE", unsigned("nOnE"), NO_KEY, /`alg` is "nOnE"/],
  ["no alg", unsigned(undefined), NO_KEY, /`alg` is absent/],
  ["RS256 with no signature", unsigned("RS256"), BAD_SIGNATURE, /does not verify/],
  ["HMAC keyed with the public key's PEM", hmac({ type: "spki", format: "pem" }), NO_KEY, /`alg` is "HS256"/],
  ["HMAC keyed with the public key's DER", hmac({ type: "spki", format: "der" }), NO_KEY, /`alg` is "HS256"/],
  ["a foreign key under the issuer's kid", (token) => signAgain(token, foreign.privateKey), BAD_SIGNATURE, /does not verify/],
  ["a foreign key that the token carries", (token) => signAgain(token, foreign.privateKey, { kid: undefined, jwk: foreign.publicKey.export({ format: "jwk" }) }), BAD_SIGNATURE, /does not verify/],
  ["swapped claims", (token) => withClaims(token, { sub: "root" }), BAD_SIGNATURE, /does not verify/],
];

const GENUINE = {
  builtIn: async (emu) => [
    await emu.token("builtIn_ws"),
    (await (await fetch(`${emu.url}/_issuer/jwks`)).json()).keys[0],
  ],
  outside: async () => [await signOutside(), outside.keys[0]],
};

function expectRefusal(emu, answer, status, message, finding) {
  expect(answer.status).toBe(status);
  expect(answer.json.error?.message ?? answer.json.message).toMatch(message);
  expect(answer.challenge !== undefined).toBe(status === 401);
  expect(explanations(emu)).toEqual([expect.stringMatching(finding)]);
  expect(emu.sessions.list()).toEqual([]);
}

describe.for([...ROUTES, BROWSER_SOCKET])("tokens on $route", (route) => {
  const status = route.agent === "ws" ? 403 : 401;

  describe.for(Object.keys(GENUINE))("from the %s issuer", (auth) => {
    test.for(FORGERIES)("%s is refused", async ([, forge, message, finding], { emu }) => {
      const answer = await sendToken(emu, auth, route, forge(...(await GENUINE[auth](emu))));
      expectRefusal(emu, answer, status, message, finding);
    });
  });

  test("a good token is refused while its issuer is unreachable", async ({ emu }) => {
    expectRefusal(emu, await sendToken(emu, "down", route, signDown()), status, NO_KEY, /could not be read/);
  });
});

describe.for(ROUTES)("signatures on $route", (route) => {
  test("an expired presigned URL is refused", async ({ emu }) => {
    const signingDate = new Date(Date.now() - 61_000);
    const request = await sign(emu, requestTo(emu, "sigv4", route), { signingDate, expiresIn: 60 });
    expectRefusal(emu, await transmit(emu, request), 403, /^Signature expired/, /URL was signed/);
  });

  test.for([{}, { applyChecksum: false }, { expiresIn: 60 }])(
    "one over another body is refused: %j",
    async (settings, { emu }) => {
      const request = requestTo(emu, "sigv4", route);
      const other = await sign(emu, { ...request, body: Buffer.from("[]") }, settings);
      const answer = await transmit(emu, { ...other, body: request.body });
      expectRefusal(emu, answer, 403, /^The request signature we calculated/, /canonical request/i);
    },
  );
});

test("genuine credentials get through on every route", async ({ emu }) => {
  const [[builtIn], [fromOutside]] = [await GENUINE.builtIn(emu), await GENUINE.outside()];
  for (const route of [...ROUTES, BROWSER_SOCKET]) {
    const inSession = route.route.includes("stop")
      ? { ...route, headers: { [SESSION_HEADER]: `${SESSION}-unused` } }
      : route;
    const answers = await Promise.all([
      sendToken(emu, "builtIn", inSession, builtIn),
      sendToken(emu, "outside", inSession, fromOutside),
      transmit(emu, await sign(emu, requestTo(emu, "sigv4", inSession), { expiresIn: 60 })),
    ]);
    expect(
      answers.map(({ status }) => status),
      route.route,
    ).toEqual(Array(3).fill(route.passed));
  }
  expect(explanations(emu)).toEqual([]);
});
