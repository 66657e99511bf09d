import type { Diagnosis } from "../quirks/finding-catalogue.js";

/** What botocore, and the AWS SDKs for JavaScript, Java and Go, say when their credential chain finds nothing. */
const NO_CREDENTIALS =
  /Unable to locate credentials|NoCredentialsError|Could not load credentials from any providers|CredentialsProviderError|Unable to load credentials from any of the providers|failed to refresh cached credentials/;

/** Looks through an agent's log line or answer. */
export function diagnoseMissingCredentials(text: string): Diagnosis | undefined {
  const evidence = NO_CREDENTIALS.exec(text)?.[0];
  if (!evidence) return undefined;
  return {
    id: "no-aws-credentials",
    message: `The agent found no AWS credentials ("${evidence}"). The emulator gives it none unless asked.`,
    key: "missing",
  };
}
