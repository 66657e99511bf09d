import { EmulatorError } from "../errors.js";
import { QUIRKS, type Quirk } from "../quirks/catalogue.js";
import { FINDINGS, type FindingKind } from "../quirks/finding-catalogue.js";
import { ownCommand } from "./hints.js";
import { jsonText, print, styleFor, table } from "./terminal.js";

type Entry = { id: string } & (({ kind: "quirk" } & Quirk) | ({ kind: "finding" } & FindingKind));

export function quirks(id: string | undefined, flags: { json?: boolean }): void {
  const allQuirks = Object.entries(QUIRKS).map(([id, quirk]) => ({ id, kind: "quirk" as const, ...quirk }));
  const allFindings = Object.entries(FINDINGS).map(([id, kind]) => ({ id, kind: "finding" as const, ...kind }));
  const entries: Entry[] = [...allQuirks, ...allFindings];
  const style = styleFor(process.stdout);

  if (id !== undefined) {
    const entry = entries.find((candidate) => candidate.id === id);
    if (!entry) {
      throw new EmulatorError("usage", `There is no quirk or finding "${id}". \`${ownCommand("quirks")}\` lists them.`);
    }
    const details = Object.entries(detailsOf(entry)).map(
      ([label, text]) => `  ${style("dim", label.padEnd(9))}${text}`,
    );
    print(...(flags.json ? [jsonText(entry, 2)] : [`${style("bold", entry.id)} (${entry.kind})`, ...details]));
  } else if (flags.json) {
    print(jsonText(entries, 2));
  } else {
    print(
      ...table([["QUIRK", "DEFAULT", "EFFECT"], ...allQuirks.map((it) => [it.id, it.default, it.effect])], style),
      "",
      ...table([["FINDING", "SEVERITY", "WHEN"], ...allFindings.map((it) => [it.id, it.severity, it.when])], style),
      "",
      `\`${ownCommand("quirks ID")}\` explains one. Switch a quirk with \`up --quirk ID=on|off\`.`,
    );
  }
}

function detailsOf(entry: Entry): Record<string, string> {
  if (entry.kind === "finding") return { When: entry.when, Severity: entry.severity, Fix: entry.fix };
  return {
    Default: entry.default === "strict" ? "off; on with --strict" : entry.default,
    On: entry.effect,
    Off: entry.whenOff,
    Fix: entry.fix,
    Evidence: `${entry.grade}, ${entry.date}`,
    Source: entry.source,
  };
}
