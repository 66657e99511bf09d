import { messageOf } from "../../errors.js";
import { parsePolicy } from "../../iam/policy.js";
import { inOurWords, notEmulated, StsError } from "./error.js";

const DEFAULT_SECONDS = 3600;
const SESSION_NAME_PATTERN = "[\\w+=,.@-]*";

export interface AssumeRoleParameters {
  roleArn: string;
  sessionName: string;
  token: string;
  seconds: number;
  policy: string | undefined;
}

/** Applies the limits of the API model. */
export function readParameters(form: URLSearchParams): AssumeRoleParameters {
  const unsupported = [...form.keys()].find((name) => /^(ProviderId|PolicyArns\.)/.test(name));
  if (unsupported) {
    const fix = "Leave it out. A session policy can be passed inline, as `Policy`.";
    throw notEmulated("ValidationError", `The parameter ${unsupported}`, fix);
  }
  const roleArn = text(form, "RoleArn", 20, 2048);
  const sessionName = text(form, "RoleSessionName", 2, 64);
  if (!new RegExp(`^${SESSION_NAME_PATTERN}$`).test(sessionName)) {
    throw violation("RoleSessionName", `satisfy regular expression pattern: ${SESSION_NAME_PATTERN}`);
  }
  // A token read from a file usually ends in a newline.
  const token = text(form, "WebIdentityToken", 4, 20_000).trim();
  const seconds = Number(form.get("DurationSeconds") ?? DEFAULT_SECONDS);
  if (!Number.isInteger(seconds)) throw violation("DurationSeconds", "be a whole number");
  checkRange("DurationSeconds", "value", seconds, 900, 43_200);
  const policy = form.has("Policy") ? checkPolicy(text(form, "Policy", 1, 2048)) : undefined;
  return { roleArn, sessionName, token, seconds, policy };
}

function text(form: URLSearchParams, name: string, shortest: number, longest: number): string {
  const value = form.get(name);
  if (value === null) throw violation(name, "not be null");
  checkRange(name, "length", value.length, shortest, longest);
  return value;
}

function checkRange(name: string, measure: string, actual: number, least: number, most: number): void {
  if (actual < least) throw violation(name, `have ${measure} greater than or equal to ${least}`);
  if (actual > most) throw violation(name, `have ${measure} less than or equal to ${most}`);
}

function violation(name: string, rule: string): StsError {
  const member = name.replace(/^./, (initial) => initial.toLowerCase());
  return new StsError(
    400,
    "ValidationError",
    `1 validation error detected: Value at '${member}' failed to satisfy constraint: Member must ${rule}`,
    { message: `STS refused the parameter ${name}, which must ${rule}`, fix: `Mend ${name}.` },
  );
}

function checkPolicy(json: string): string {
  let fault: string;
  try {
    const parsed = parsePolicy(JSON.parse(json), "identity", "the session policy");
    if ("policy" in parsed) return json;
    fault = parsed.problems.map(({ path, message }) => `${["Policy", ...path].join(".")}: ${message}`).join("; ");
  } catch (error) {
    fault = messageOf(error);
  }
  throw inOurWords("MalformedPolicyDocument", {
    message: `The session policy is not valid: ${fault}`,
    fix: "Mend the `Policy` parameter.",
  });
}
