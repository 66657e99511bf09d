import { describe, test } from "vitest";

/**
 * A `describe` for suites that need more than Node. Where `found` is falsy the suite is skipped with its reason, or
 * fails when CI=true.
 */
export function describeWith(what, found) {
  return (title, suite) => {
    if (found) return describe(title, suite);
    if (process.env.CI !== "true") return describe.skip(`${title} (skipped: needs ${what})`, () => test("suite"));
    return test(title, () => {
      throw new Error(`This suite needs ${what}, and CI may not skip it.`);
    });
  };
}
