export interface Account {
  region: string;
  accountId: string;
}

export function runtimeArn({ region, accountId }: Account, runtimeId: string): string {
  return `arn:aws:bedrock-agentcore:${region}:${accountId}:runtime/${runtimeId}`;
}

export function endpointArn(arn: string, qualifier: string): string {
  return `${arn}/runtime-endpoint/${qualifier}`;
}

export function invocationUrl(origin: string, arn: string): string {
  return `${origin}/runtimes/${encodeURIComponent(arn)}/invocations`;
}

/** The `Host` that agents see on AWS. A header value, never a target. */
export function internalHost(region: string): string {
  return `cell01.${region}.prod.arp.kepler-analytics.aws.dev`;
}

/** True for the public host names of the data plane and the control plane, in any region. */
export function isAgentCoreHost(hostname: string): boolean {
  return /^bedrock-agentcore(-control)?\.[a-z]{2}(-[a-z]+)+-\d\.amazonaws\.com$/.test(hostname);
}

export function isLoopback(hostname: string): boolean {
  return /^((.+\.)?localhost|(::ffff:)?127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(hostname);
}
