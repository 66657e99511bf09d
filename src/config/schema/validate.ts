import type * as z from "zod/mini";
import { isObject, own } from "../../json.js";
import type { Path, Place } from "../problems.js";

/**
 * Reports all that is wrong with `input`, and gives what is left of it without those parts. The later checks run on
 * that, so the user sees their problems in the same list. Throws if nothing is left.
 */
export function validate<T>(schema: z.ZodMiniType<T>, input: unknown, place: Place): T {
  const rest = salvage(schema, input, place);
  if (rest === undefined) throw place.report.failure();
  return rest;
}

/** As `validate`, with undefined if nothing is left. */
export function salvage<T>(schema: z.ZodMiniType<T>, input: unknown, place: Place): T | undefined {
  let result = schema.safeParse(input);
  for (const { path, message } of problemsOf(result.error)) place.at(...path).problem(message);
  for (let rest = input; !result.success; result = schema.safeParse(rest)) {
    const paths = problemsOf(result.error).map(({ path }) => path);
    rest = without(rest, paths);
    if (rest === undefined) return undefined;
  }
  return result.data;
}

function problemsOf(error: z.core.$ZodError | undefined): { path: Path; message: string }[] {
  return (error?.issues ?? []).flatMap((issue) => {
    const path = issue.path as Path;
    if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
    const messages = issue.message.split("\n");
    return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? "" }));
  });
}

/** A list goes as a whole, and so does a mapping that lacks a required key. */
function without(value: unknown, paths: Path[]): unknown {
  if (!isObject(value)) return undefined;
  const below = new Map<string, Path[]>();
  for (const [key, ...rest] of paths) {
    if (typeof key !== "string" || own(value, key) === undefined) return undefined;
    const known = below.get(key) ?? [];
    known.push(rest);
    below.set(key, known);
  }
  const kept = Object.entries(value).map(([key, entry]) => {
    const inner = below.get(key);
    return [key, inner ? without(entry, inner) : entry];
  });
  return Object.fromEntries(kept.filter(([, entry]) => entry !== undefined));
}
