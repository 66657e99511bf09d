import { expect, test } from "vitest";
import { quirksPage } from "../../scripts/quirks-page.js";

test("docs/quirks.md is what `npm run docs` writes", async () => {
  await expect(quirksPage).toMatchFileSnapshot("../../docs/quirks.md");
});
