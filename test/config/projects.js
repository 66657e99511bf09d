// Project files as AWS's two tools write them. Each function takes `{ name: { protocol, file } }`.
import { stringify } from "yaml";

export const ACCOUNT = "012345678901";
export const arnOf = (id) => `arn:aws:bedrock-agentcore:eu-west-1:${ACCOUNT}:runtime/${id}`;
export const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

const cliRuntimes = (agents, extra) =>
  Object.entries(agents).map(([name, { file, ...settings }]) => ({
    name,
    build: "CodeZip",
    entrypoint: file,
    codeLocation: "app/",
    networkMode: "PUBLIC",
    ...extra,
    ...settings,
  }));

const cliFiles = (project) => ({
  "agentcore/agentcore.json": json({ name: "shop", ...project }),
  "agentcore/aws-targets.json": json([{ name: "default", account: ACCOUNT, region: "eu-west-1" }]),
});

export const cliProject = (agents, extra) => cliFiles({ version: 1, runtimes: cliRuntimes(agents), ...extra });

function toolkitAgent([name, { file, protocol, ...settings }], root, separator) {
  return {
    name,
    entrypoint: [root, "app", file].join(separator),
    source_path: [root, "app"].join(separator),
    deployment_type: "direct_code_deploy",
    platform: "linux/arm64",
    container_runtime: null,
    aws: {
      account: ACCOUNT,
      region: "eu-west-1",
      execution_role_auto_create: false,
      protocol_configuration: { server_protocol: protocol ?? "HTTP" },
      lifecycle_configuration: { idle_runtime_session_timeout: null, max_lifetime: null },
    },
    bedrock_agentcore: { agent_id: null, agent_arn: null },
    authorizer_configuration: null,
    request_header_configuration: null,
    ...settings,
  };
}

/** With the account unquoted, as real files have it. */
const toolkitFile = (value) => ({ ".bedrock_agentcore.yaml": stringify(value).replaceAll(`"${ACCOUNT}"`, ACCOUNT) });

export function toolkitProject(agents, root = "/home/someone/shop", separator = "/") {
  const entries = Object.entries(agents).map((agent) => [agent[0], toolkitAgent(agent, root, separator)]);
  return toolkitFile({ default_agent: entries[0][0], agents: Object.fromEntries(entries) });
}

/** Each gives a list of projects, since the toolkit's older layout holds one agent. */
export const FORMATS = {
  "the CLI before 0.4": (agents) => [
    cliFiles({ version: 1, agents: cliRuntimes(agents, { type: "AgentCoreRuntime" }) }),
  ],
  "the CLI 0.4 and later": (agents) => [cliProject(agents)],
  "the CLI 1.x": (agents) => [cliFiles({ version: 2, runtimes: cliRuntimes(agents, { modelProvider: "Bedrock" }) })],
  "the toolkit, saved on Windows": (agents) => [toolkitProject(agents, "C:\\Users\\Some One\\shop", "\\")],
  "the toolkit's older layout": (agents) =>
    Object.entries(agents).map((agent) => toolkitFile(toolkitAgent(agent, "/Users/someone/shop", "/"))),
};
