// The files beside `agentcore.json`. Each may be missing.
import { join } from "node:path";
import { parse as parseDotenv } from "dotenv";
import type * as z from "zod/mini";
import { own } from "../../json.js";
import { isFile } from "../../paths.js";
import { readDocument } from "../document.js";
import { readText } from "../files.js";
import { Place, type Report } from "../problems.js";
import { validate } from "../schema/validate.js";
import { type DeployedResources, deployedState, targets } from "./cli-schema.js";
import { type Deployed, readAccount, readDeployedArn } from "./deployment.js";
import type { Project } from "./project.js";

const ENCRYPTED = "enc:v1:";
const FILES = { targets: "aws-targets.json", state: ".cli/deployed-state.json", variables: ".env.local" };

export interface Companions {
  files: string[];
  account: Pick<Project, "region" | "accountId">;
  variables: Record<string, string>;
  deployed(runtime: string): Deployed | undefined;
}

export function readCompanions(dir: string, report: Report): Companions {
  const listed = readJson(join(dir, FILES.targets), targets, report);
  const state = readJson(join(dir, FILES.state), deployedState, report);
  const listedNames = listed?.value.map(({ name }) => name ?? "") ?? [];
  const deployedNames = Object.keys(state?.value.targets ?? {});
  const names = [...new Set([...listedNames, ...deployedNames])];
  const preferred = ["default", ...names];
  const target =
    preferred.find((name) => deployedNames.includes(name)) ?? preferred.find((name) => names.includes(name)) ?? "";
  if (names.length > 1) report.notice(`Of the project's ${names.length} targets, "${target}" is served.`);

  const index = listedNames.indexOf(target);
  const resources = own(state?.value.targets, target)?.resources ?? {};
  const key = resources.runtimes ? "runtimes" : "agents";
  return {
    files: Object.values(FILES)
      .map((name) => join(dir, name))
      .filter(isFile),
    account: listed ? readAccount(listed.value[index] ?? {}, listed.place.at(index)) : {},
    variables: { ...resourceVariables(resources), ...localVariables(join(dir, FILES.variables), report) },
    deployed: (name) =>
      state &&
      readDeployedArn(
        own(resources[key], name)?.runtimeArn,
        state.place.at("targets", target, "resources", key, name, "runtimeArn"),
      ),
  };
}

function readJson<T>(file: string, schema: z.ZodMiniType<T>, report: Report) {
  const parsed = isFile(file) ? readDocument(file, new Place(report)) : undefined;
  return parsed?.value ? { place: parsed.place, value: validate(schema, parsed.value, parsed.place) } : undefined;
}

/** Named as `agentcore dev` names them. */
function resourceVariables({ memories = {}, mcp: { gateways = {} } = {} }: DeployedResources): Record<string, string> {
  const upper = (name: string) => name.toUpperCase().replaceAll("-", "_");
  const variables = [
    ...Object.entries(memories).map(([name, { memoryId }]) => [`MEMORY_${upper(name)}_ID`, memoryId]),
    ...Object.entries(gateways).map(([name, { gatewayUrl }]) => [`AGENTCORE_GATEWAY_${upper(name)}_URL`, gatewayUrl]),
  ];
  return Object.fromEntries(variables.filter(([, value]) => value));
}

function localVariables(file: string, report: Report): Record<string, string> {
  const entries = Object.entries(parseDotenv((isFile(file) && readText(file, new Place(report))) || ""));
  const encrypted = entries.filter(([, value]) => value.startsWith(ENCRYPTED)).map(([name]) => name);
  if (encrypted.length > 0) {
    report.notice(
      `Left out, because ${report.show(file)} holds them encrypted: ${encrypted.join(", ")}. Pass one with --env NAME=VALUE.`,
    );
  }
  return Object.fromEntries(entries.filter(([name]) => !encrypted.includes(name)));
}
