const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;
const AS_LIST = "Write the command as a list of words.";

/**
 * Splits a command at spaces, keeping quoted parts together. A backslash is an ordinary character, so that Windows
 * paths survive. What only a shell would understand is refused, rather than passed on as an argument.
 */
export function splitCommand(command: string): { words: string[] } | { problem: string } {
  if (/\\["\s]/.test(command.replace(/'[^']*'/g, "''"))) {
    return { problem: `A backslash before a quote or a space could be an escape or the end of a path. ${AS_LIST}` };
  }
  if (command.replace(WORD, "").trim()) return { problem: `A quote is not closed. Close it, or use the other kind.` };
  const typed = command.match(WORD) ?? [];
  const operator = typed.map((word) => /^(\d?>|[<|&])|&&|;$/.exec(word.replace(QUOTED, "_"))?.[0]).find(Boolean);
  if (operator) {
    return { problem: `No shell runs the command, so "${operator}" would not work. Use \`cwd\`, or run a script.` };
  }
  if (/^\w+=/.test(typed[0] ?? "")) {
    return { problem: "No shell runs the command, so it cannot set a variable. Use `environmentVariables`." };
  }
  return { words: typed.map((word) => word.replace(QUOTED, "$1$2")) };
}
