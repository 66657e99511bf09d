import { createHash, randomBytes, randomUUID } from "node:crypto";
import type { Config, PrincipalConfig, RoleConfig } from "../config/types.js";
import { EmulatorError } from "../errors.js";
import { parsePolicy } from "../iam/policy.js";
import type { RotatingCredentials } from "./developer-credentials.js";
import { type RoleSession, TemporaryKeys } from "./temporary-keys.js";
import type { Credentials, Identity } from "./types.js";

const DEVELOPER = "developer";
const LONGEST_SESSION_SECONDS = 43_200;

/** What is known of an access key. */
export interface KeyRecord {
  identity: Identity;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  expiresAt?: number | undefined;
}

interface IdentitiesOptions {
  config: () => Config;
  loopback: boolean;
  developerCredentials?: (() => RotatingCredentials) | undefined;
}

/** Who holds which keys. It reads the config afresh, so a reloaded policy applies to keys that are already out. */
export class Identities {
  readonly #temporary = new TemporaryKeys();
  readonly #privateKeys: Credentials = {
    accessKeyId: `AKIA${randomBytes(8).toString("hex").toUpperCase()}`,
    secretAccessKey: randomBytes(30).toString("hex"),
  };
  readonly #records = new WeakMap<Config, Map<string, KeyRecord>>();

  constructor(private readonly options: IdentitiesOptions) {}

  /** Never the developer's real AWS keys. */
  credentialsFor(principalOrRole: string): Credentials {
    const { principals, roles } = this.options.config();
    const principal = principals.find(({ name }) => name === principalOrRole);
    if (principal) return this.#keysOf(principal);
    if (this.#role(principalOrRole))
      return this.#sessionKeys(principalOrRole, "agentcore-emu", LONGEST_SESSION_SECONDS);
    const names = [...principals, ...roles].map(({ name }) => name).join(", ");
    throw new EmulatorError("not-found", `No principal or role is named "${principalOrRole}". There are: ${names}.`);
  }

  executionCredentials(roleName: string, seconds: number): Credentials {
    return this.#sessionKeys(roleName, `BedrockAgentCore-${randomUUID()}`, seconds);
  }

  assume(role: RoleConfig, session: Omit<RoleSession, "role">) {
    const credentials = this.#temporary.issue({ role: role.name, ...session });
    return { credentials, identity: roleIdentity(role, session, this.options.config().accountId) };
  }

  /** The well-known default is no secret, and masking it would blank every "test" in the logs. */
  secrets(): string[] {
    const real = this.options.developerCredentials?.();
    const configured = this.options.config().principals.filter(({ defaultKeys }) => !defaultKeys);
    return [...configured, this.#privateKeys, ...(real ? [real, ...(real.earlier ?? [])] : [])].flatMap(
      ({ secretAccessKey, sessionToken }) => (sessionToken ? [secretAccessKey, sessionToken] : secretAccessKey),
    );
  }

  find(accessKeyId: string, sessionToken: string | undefined): KeyRecord | undefined {
    return (
      this.#principalRecords().get(accessKeyId) ??
      this.#developerRecord(accessKeyId) ??
      (sessionToken ? this.#sessionRecord(accessKeyId, sessionToken) : undefined)
    );
  }

  /** Why `find` knows nothing of a key. */
  explainUnknown(accessKeyId: string): string {
    if (this.options.config().principals.some((principal) => principal.accessKeyId === accessKeyId)) {
      return "the default keys work only while the emulator listens on loopback";
    }
    if (!accessKeyId.startsWith("ASIA")) return "no principal has it";
    if (this.options.developerCredentials) {
      return "SSO and assumed roles give each program its own temporary keys, and these are not the emulator's";
    }
    return "it is a temporary key that this run of the emulator did not issue, or it came without its session token";
  }

  #role(roleName: string): RoleConfig | undefined {
    return this.options.config().roles.find(({ name }) => name === roleName);
  }

  #sessionKeys(role: string, name: string, seconds: number): Credentials {
    return this.#temporary.issue({ role, name, expiresAt: Date.now() + seconds * 1000 });
  }

  #keysOf({ accessKeyId, secretAccessKey, sessionToken, defaultKeys }: PrincipalConfig): Credentials {
    if (defaultKeys && !this.options.loopback) return { ...this.#privateKeys };
    return { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) };
  }

  #principalRecords(): Map<string, KeyRecord> {
    const config = this.options.config();
    let records = this.#records.get(config);
    if (!records) {
      records = new Map();
      for (const principal of config.principals) {
        const keys = this.#keysOf(principal);
        records.set(keys.accessKeyId, { ...keys, identity: userIdentity(principal, config.accountId) });
      }
      this.#records.set(config, records);
    }
    return records;
  }

  #developerRecord(accessKeyId: string): KeyRecord | undefined {
    const real = this.options.developerCredentials?.();
    const keys = real && [real, ...(real.earlier ?? [])].find((candidate) => candidate.accessKeyId === accessKeyId);
    const developer = keys && this.#principalRecords().get(this.credentialsFor(DEVELOPER).accessKeyId);
    return developer && { ...keys, identity: developer.identity };
  }

  #sessionRecord(accessKeyId: string, sessionToken: string): KeyRecord | undefined {
    const opened = this.#temporary.open(accessKeyId, sessionToken);
    const role = opened && this.#role(opened.session.role);
    if (!role) return undefined;
    const { session, secretAccessKey } = opened;
    const identity = roleIdentity(role, session, this.options.config().accountId);
    return { identity, secretAccessKey, sessionToken, expiresAt: session.expiresAt };
  }
}

/** Shaped like IAM's unique ids, and the same in every run. */
function uniqueId(prefix: "AIDA" | "AROA", name: string): string {
  return prefix + createHash("sha256").update(name).digest("hex").slice(0, 17).toUpperCase();
}

function userIdentity({ name, policy }: PrincipalConfig, accountId: string): Identity {
  const arn = `arn:aws:iam::${accountId}:user/${name}`;
  return { name, arn, principalArn: arn, userId: uniqueId("AIDA", name), policy };
}

function roleIdentity({ name, policy }: RoleConfig, session: Omit<RoleSession, "role">, accountId: string): Identity {
  const limit = session.policy && parsePolicy(JSON.parse(session.policy), "identity", "the session policy");
  if (limit && "problems" in limit) throw new Error("Keys were issued with a session policy that is not valid.");
  return {
    name,
    arn: `arn:aws:sts::${accountId}:assumed-role/${name}/${session.name}`,
    principalArn: `arn:aws:iam::${accountId}:role/${name}`,
    userId: `${uniqueId("AROA", name)}:${session.name}`,
    policy,
    sessionPolicy: limit ? limit.policy : undefined,
  };
}
