// Run by Jest with no configuration, so as CommonJS inside its own module system.
const { startEmulator } = require("agentcore-emu");

let emu;
beforeAll(async () => {
  emu = await startEmulator({});
}, 60_000);
afterAll(() => emu.stop());

test.each(["demo", "demo_jwt"])(
  "%s answers an authorized call",
  async (name) => {
    const response = await emu.fetch(emu.runtime(name).url, { method: "POST", body: '{"prompt":"from Jest"}' });
    expect(response.status).toBe(200);
    expect(await response.text()).toContain("from Jest");
  },
  60_000,
);

test("the control API answers", async () => {
  expect(await (await fetch(`${emu.url}/_emu/info`)).json()).toMatchObject({ url: emu.url });
}, 60_000);
