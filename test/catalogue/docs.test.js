import { expect, test } from "vitest";
import { configSchema } from "../../scripts/config-schema.js";
import { quirksPage } from "../../scripts/quirks-page.js";

test("docs/quirks.md is what `npm run docs` writes", async () => {
  await expect(quirksPage).toMatchFileSnapshot("../../docs/quirks.md");
});

test("config.schema.json is what `npm run docs` writes", async () => {
  await expect(configSchema).toMatchFileSnapshot("../../config.schema.json");
});
