import type { ClientConfig } from "../api.js";
import type { ControlClient } from "./control-client.js";

export interface KeyFlags {
  as?: string;
  keepCredentials?: boolean;
}

/** Null means that the variable must be unset. */
export type Variables = Record<string, string | null>;

/** Left over from real credentials, each of these overrides the emulator's keys or spoils their signature. */
const STALE = [
  "AWS_SESSION_TOKEN",
  "AWS_SECURITY_TOKEN",
  "AWS_CREDENTIAL_EXPIRATION",
  "AWS_PROFILE",
  "AWS_DEFAULT_PROFILE",
];

/** What points AWS clients at the emulator. `AWS_ENDPOINT_URL` is left alone: it would take Bedrock's calls too. */
export async function clientVariables(client: ControlClient, flags: KeyFlags): Promise<Variables> {
  const { region } = await client.info();
  const target = {
    AGENTCORE_EMU_URL: client.url,
    AWS_ENDPOINT_URL_BEDROCK_AGENTCORE: client.url,
    AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL: client.url,
    AWS_REGION: region,
    AWS_DEFAULT_REGION: region,
  };
  if (flags.keepCredentials) return target;
  const { credentials } = await client.post<ClientConfig>("credentials", { principal: flags.as });
  return {
    ...target,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    ...Object.fromEntries(STALE.filter((name) => name in process.env).map((name) => [name, null])),
    ...(credentials.sessionToken && { AWS_SESSION_TOKEN: credentials.sessionToken }),
  };
}
