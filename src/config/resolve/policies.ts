import { type Policy, parsePolicy } from "../../iam/policy.js";
import type { PolicyKind } from "../../iam/vocabulary.js";
import { resolvePath } from "../files.js";
import type { Place } from "../problems.js";
import type { Context } from "./context.js";
import type { Draft } from "./drafts.js";

/** `written` is the policy itself, or the path of a file that holds it. */
export async function resolvePolicy(
  written: string | object | undefined,
  kind: PolicyKind,
  namedAt: Place,
  { dir }: Context,
): Promise<Policy | undefined> {
  if (written === undefined) return undefined;
  const read =
    typeof written === "string"
      ? (await import("../document.js")).readDocument(resolvePath(dir, written), namedAt)
      : { value: written, place: namedAt };
  if (!read) return undefined;
  const parsed = parsePolicy(read.value, kind, typeof written === "string" ? written : namedAt.field);
  if ("policy" in parsed) return parsed.policy;
  for (const { path, message } of parsed.problems) read.place.at(...path).problem(message);
  return undefined;
}

export function resolveResourcePolicy({ settings, placeOf }: Draft, context: Context) {
  return resolvePolicy(settings.resourcePolicy, "resource", placeOf("resourcePolicy"), context);
}
