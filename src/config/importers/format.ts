import type { ParsedFile } from "../document.js";

export function projectFormat({ file }: ParsedFile): boolean {
  return /(agentcore\.json|\.bedrock_agentcore\.yaml)$/.test(file);
}
