import { type Condition, parseConditions } from "./conditions.js";
import { Element, type Problem } from "./element.js";
import { type Dialect, glob, matches, type Pattern, parseArnPattern } from "./pattern.js";
import { parsePrincipals } from "./principals.js";
import { judgedActions, type PolicyKind } from "./vocabulary.js";

/** A policy that has been checked and made ready to evaluate. It is plain data, so two can be compared. */
export interface Policy {
  /** How findings name it. */
  source: string;
  /** Only those that can bear on a call to the emulator. */
  statements: Statement[];
}

export interface Statement {
  /** How findings name it. */
  label: string;
  effect: "Allow" | "Deny";
  /** Every judged action that it covers, with wildcards and `NotAction` worked out. */
  actions: string[];
  resources: { negated: boolean; patterns: Pattern[] };
  /** Absent in an identity policy. */
  principals: string[] | undefined;
  conditions: Condition[];
}

const VERSIONS = ["2012-10-17", "2008-10-17"];
const COMMON_KEYS = ["Sid", "Effect", "Action", "NotAction", "Condition"];
const STATEMENT_KEYS: Record<PolicyKind, string[]> = {
  identity: [...COMMON_KEYS, "Resource", "NotResource"],
  resource: [...COMMON_KEYS, "Resource", "NotResource", "Principal"],
  trust: [...COMMON_KEYS, "Principal"],
};
const ANY_RESOURCE = { negated: false, patterns: [glob("*")] };

export function parsePolicy(
  document: unknown,
  kind: PolicyKind,
  source: string,
): { policy: Policy } | { problems: Problem[] } {
  const problems: Problem[] = [];
  const root = new Element(document, problems);
  if (!root.expectKeys(["Version", "Id", "Statement"])) return { problems };

  const version = root.child("Version");
  if (version.present && !VERSIONS.includes(version.text)) version.refuse(`must be "${VERSIONS[0]}"`);
  const dialect = { kind, variables: version.text === VERSIONS[0] };
  const list = root.child("Statement");
  const statements = (list.present ? list.items() : root.refuse('needs "Statement"')).flatMap((element, index) => {
    const sid = element.child("Sid");
    const label = `statement ${sid.value ? `"${sid.text}"` : index + 1} of ${source}`;
    return parseStatement(element, label, dialect);
  });
  return problems.length > 0 ? { problems } : { policy: { source, statements } };
}

export function allowEverything(): Policy {
  const source = "the default policy";
  const actions = judgedActions("identity");
  return {
    source,
    statements: [
      { label: source, effect: "Allow", actions, resources: ANY_RESOURCE, principals: undefined, conditions: [] },
    ],
  };
}

function parseStatement(element: Element, label: string, dialect: Dialect): Statement[] {
  const { kind } = dialect;
  if (!element.expectKeys(STATEMENT_KEYS[kind])) return [];
  const effect = element.child("Effect");
  if (!effect.present) element.refuse('needs "Effect"');
  else if (effect.value !== "Allow" && effect.value !== "Deny") effect.refuse('must be "Allow" or "Deny"');

  const actions = parseActions(element, kind);
  const principal = element.child("Principal");
  let principals: string[] | undefined;
  if (kind !== "identity") {
    principals = principal.present ? parsePrincipals(principal, kind) : element.refuse('needs "Principal"');
  }
  // Real policies hold statements for other services, whose conditions and variables need no judging here.
  if (actions.length === 0 || principals?.length === 0) return [];

  return [
    {
      label,
      effect: effect.value === "Allow" ? "Allow" : "Deny",
      actions,
      resources: kind === "trust" ? ANY_RESOURCE : parseResources(element, dialect),
      principals,
      conditions: parseConditions(element.child("Condition"), dialect),
    },
  ];
}

/** Reads `Action` or `NotAction`, `Resource` or `NotResource`. */
function either(statement: Element, key: string): { negated: boolean; items: Element[] } {
  const [plain, not] = [statement.child(key), statement.child(`Not${key}`)];
  if (plain.present === not.present) {
    return { negated: false, items: statement.refuse(`needs exactly one of "${key}" and "Not${key}"`) };
  }
  return { negated: not.present, items: (not.present ? not : plain).texts() };
}

function parseActions(statement: Element, kind: PolicyKind): string[] {
  const { negated, items } = either(statement, "Action");
  const patterns = items.flatMap((item) =>
    /^(\*|[\w*-]+:[\w*?-]+)$/.test(item.text)
      ? [glob(item.text.toLowerCase())]
      : item.refuse(`"${item.text}" is not an action; write it like "${judgedActions(kind)[0]}"`),
  );
  return judgedActions(kind).filter(
    (action) => patterns.some((pattern) => matches(pattern, action.toLowerCase(), {})) !== negated,
  );
}

function parseResources(statement: Element, dialect: Dialect): Statement["resources"] {
  const { negated, items } = either(statement, "Resource");
  const patterns = items.map((item) =>
    dialect.kind === "resource" && item.text === "*"
      ? item.refuse('AWS refuses "*" in a resource policy; name the ARNs of the runtime and of its endpoints')
      : parseArnPattern(item, dialect),
  );
  return { negated, patterns };
}
