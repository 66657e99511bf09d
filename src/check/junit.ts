import { isFailure, type Result, type RuntimeReport } from "./results.js";

/** Control characters and lone surrogates, most of which XML cannot hold even as references. */
const NOT_XML = /[^\P{Cc}\t\n]|[\p{Cs}\ufffe\uffff]/gu;

function escaped(text: string): string {
  return text.replace(NOT_XML, "").replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function element(name: string, attributes: Record<string, string | number>, content = ""): string {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return `<${name}${pairs.join("")}>${content}</${name}>`;
}

/** A suite for each runtime and a case for each check. JUnit has no warnings, so they pass with their text as output. */
export function junitReport(reports: RuntimeReport[], failOnWarning: boolean): string {
  const totals = (checks: Result[]) => ({
    tests: checks.length,
    failures: checks.filter((check) => isFailure(check, failOnWarning)).length,
    errors: 0,
    skipped: checks.filter(({ status }) => status === "skip").length,
  });
  const suites = reports.map(({ name, checks, durationMs }) => {
    const cases = checks.map((check) =>
      element("testcase", { classname: name, name: check.id }, outcome(check, failOnWarning)),
    );
    return element("testsuite", { name, ...totals(checks), time: durationMs / 1000 }, lines(cases));
  });
  const all = totals(reports.flatMap(({ checks }) => checks));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", { name: "agentcore-emu check", ...all }, lines(suites))}\n`;
}

function outcome(check: Result, failOnWarning: boolean): string {
  const { status, message, fix } = check;
  const [summary = ""] = message.split("\n");
  const details = escaped(`${status}: ${message}${fix ? `\nfix: ${fix}` : ""}`);
  if (isFailure(check, failOnWarning)) return element("failure", { type: status, message: summary }, details);
  return status === "skip" ? element("skipped", { message: summary }) : element("system-out", {}, details);
}

function lines(elements: string[]): string {
  return `\n${elements.join("\n")}\n`;
}
