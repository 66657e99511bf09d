// What `up` prints once it is ready.
import type { Config, RuntimeConfig } from "../config/types.js";
import { SIGNING_NAME } from "../platform/contract.js";
import { isLoopback } from "../platform/names.js";
import type { Info } from "../records.js";
import { ownCommand, shellWord } from "./hints.js";
import { starterCall } from "./starter-call.js";
import { printable, printableLines, type Style, table } from "./terminal.js";

export function summary(info: Info, config: Config, host: string, style: Style): string[] {
  const rows = info.runtimes.map(({ name, protocol, auth, driver, arn }) => [name, protocol, auth, driver, arn]);
  const unauthenticated = info.runtimes.filter(({ auth }) => auth === "none").map(({ name }) => name);
  const example = config.runtimes.find(({ name }) => info.runtimes.some((it) => it.name === name && !it.error));
  const lines = [
    `${style("bold", "agentcore-emu")} is ready at ${style("cyan", info.url)}`,
    "",
    ...table([["RUNTIME", "PROTOCOL", "AUTH", "DRIVER", "ARN"], ...rows], style),
    "",
  ];
  for (const { name, error } of info.runtimes) {
    if (error) lines.push(`${style("red", `${printable(name)} cannot start:`)} ${printableLines(error)}`, "");
  }
  if (unauthenticated.length > 0) {
    const note = `anyone can call ${unauthenticated.join(", ")} (auth: none). AWS has no such mode.`;
    lines.push(`${style("yellow", "note")} ${printable(note)}`, "");
  }
  lines.push(`Inspector: ${style("cyan", `${info.url}/_emu/`)}`, "");
  if (example) {
    lines.push(`Call it with \`${ownCommand(`invoke ${example.name}`, info.url)}\`, or:`, "");
    lines.push(...curlCall(example, config, info.url, host).map((line) => `  ${line}`), "");
  }
  return lines;
}

function curlCall(runtime: RuntimeConfig, config: Config, url: string, host: string): string[] {
  // curl 7.88 signs a path that holds an ARN wrongly.
  const target = runtime.quirks["id-needs-account"]
    ? `${runtime.id}/invocations?accountId=${config.accountId}`
    : `${runtime.name}/invocations`;
  const { headers, payload } = starterCall(runtime.protocol);
  const developer = config.principals.find(({ name }) => name === "developer");
  const hasSecretKeys = runtime.auth.type === "sigv4" && !(developer?.defaultKeys && isLoopback(host));
  const keys = hasSecretKeys
    ? `"$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"${developer?.sessionToken ? ' -H "x-amz-security-token: $AWS_SESSION_TOKEN"' : ""}`
    : `${developer?.accessKeyId}:${developer?.secretAccessKey}`;
  const hasRealIssuer = runtime.auth.type === "jwt" && runtime.auth.discoveryUrl !== undefined;
  const token = hasRealIssuer ? "$TOKEN" : `$(${ownCommand(`token ${runtime.name}`, url)})`;
  const authorization = {
    sigv4: [`  --aws-sigv4 aws:amz:${config.region}:${SIGNING_NAME} --user ${keys} \\`],
    jwt: [`  -H "authorization: Bearer ${token}" \\`],
    none: [],
  }[runtime.auth.type];
  const headerFlags = Object.entries(headers).map(([name, value]) => `-H ${shellWord(`${name}: ${value}`)}`);
  return [
    ...(hasSecretKeys ? [`eval "$(${ownCommand("env", url)})"`] : []),
    `curl ${shellWord(`${url}/runtimes/${target}`)} \\`,
    ...authorization,
    `  ${headerFlags.join(" ")} -d ${shellWord(payload)}`,
  ];
}
