// The developer's AWS settings. Loaded only when they ask for their credentials to be used.
import { getProfileName, parseKnownFiles } from "@smithy/core/config";

export type Profiles = Awaited<ReturnType<typeof parseKnownFiles>>;

/** This also renews the SDK's cache of the files, so that its providers act on the very text that is returned. */
export function readProfiles(): Promise<Profiles> {
  return parseKnownFiles({ ignoreCache: true });
}

export function profileName(requested: string | undefined): string {
  return getProfileName({ profile: requested });
}

export async function developerRegion(requested: string | undefined): Promise<string | undefined> {
  const { env } = process;
  return env.AWS_REGION || env.AWS_DEFAULT_REGION || (await readProfiles())[profileName(requested)]?.region;
}
