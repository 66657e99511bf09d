import { basename } from "node:path";
import { isObject } from "../../json.js";
import { CONFIG_FILES } from "../discover.js";
import type { ParsedFile } from "../document.js";

/** Which of AWS's tools wrote the file, if one did: by its name or, for a renamed copy, by its keys. */
export function projectFormat({ file, value }: ParsedFile): "cli" | "toolkit" | undefined {
  const name = basename(file);
  if (name === "agentcore.json") return "cli";
  if (/^\.bedrock_agentcore\.ya?ml$/.test(name)) return "toolkit";
  if (CONFIG_FILES.some((own) => own === name) || !isObject(value)) return undefined;
  if ("version" in value && Array.isArray(value.runtimes ?? value.agents)) return "cli";
  const agents = isObject(value.agents) ? Object.values(value.agents) : [value];
  return agents.some((agent) => isObject(agent) && "entrypoint" in agent && "name" in agent) ? "toolkit" : undefined;
}
