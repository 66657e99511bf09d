// The library and the control API take the same arguments, and neither's callers need have a type checker.
import type { SessionRef, TokenOptions } from "../api.js";
import { EmulatorError } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";
import { FAULT_KINDS, type FaultKind, type FaultSpec } from "../records.js";

/** Fourteen days, AWS's longest session. */
const MAX_ADVANCE_SECONDS = 1_209_600;
const MAX_DELAY_MS = 3_600_000;

const wrong = (name: string, expected: string, value: unknown) =>
  new EmulatorError("usage", `\`${name}\` must be ${expected}, but is ${JSON.stringify(value) ?? "missing"}.`);

export function text(name: string, value: unknown): string {
  if (typeof value === "string") return value;
  throw wrong(name, "a string", value);
}

export function object(name: string, value: unknown): JsonObject {
  if (isObject(value)) return value;
  throw wrong(name, "an object", value);
}

function whole(name: string, value: unknown, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw wrong(name, `a whole number from ${min}${max < Number.MAX_SAFE_INTEGER ? ` to ${max}` : ""}`, value);
}

export function seconds(value: unknown): number {
  if (typeof value === "number" && value >= 0 && value <= MAX_ADVANCE_SECONDS) return value;
  throw wrong("seconds", `a number from 0 to ${MAX_ADVANCE_SECONDS}`, value);
}

export function sessionRef(value: unknown): SessionRef {
  const { runtime, id } = object("session", value);
  return { runtime: text("runtime", runtime), id: text("id", id) };
}

export function tokenOptions(value: unknown = {}): TokenOptions {
  const { claims, expiresIn } = object("options", value);
  if (expiresIn != null && !Number.isFinite(expiresIn)) throw wrong("expiresIn", "a number of seconds", expiresIn);
  return {
    claims: claims == null ? undefined : object("claims", claims),
    expiresIn: typeof expiresIn === "number" ? expiresIn : undefined,
  };
}

const isFaultKind = (kind: unknown): kind is FaultKind => FAULT_KINDS.some((known) => known === kind);

export function faultSpec(value: unknown): FaultSpec {
  const given = object("fault", value);
  const { kind, sessionId, times } = given;
  if (!isFaultKind(kind)) throw wrong("kind", `one of ${FAULT_KINDS.join(", ")}`, kind);
  const scope = {
    runtime: text("runtime", given.runtime),
    times: whole("times", times ?? 1, 1),
    ...(sessionId != null && { sessionId: text("sessionId", sessionId) }),
  };
  const spec = withDetail(scope, kind, given);
  // A misspelled `sessionId` would otherwise widen the fault to every session.
  const stray = Object.keys(given).find((key) => !(key in spec) && given[key] != null);
  if (stray) throw new EmulatorError("usage", `A ${kind} fault has no \`${stray}\`.`);
  return spec;
}

function withDetail(scope: { runtime: string }, kind: FaultKind, { ms, afterChunks }: JsonObject): FaultSpec {
  if (kind === "latency" || kind === "cold-start") return { ...scope, kind, ms: whole("ms", ms, 0, MAX_DELAY_MS) };
  if (kind === "cut-stream") return { ...scope, kind, afterChunks: whole("afterChunks", afterChunks, 0) };
  return { ...scope, kind };
}
