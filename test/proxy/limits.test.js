import { once } from "node:events";
import { request } from "node:http";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { call, emulate, findingsOf, newSessionId, probe, send } from "../support/emulator.js";
import { reader } from "../support/streams.js";

test("a body of exactly 100 MB passes", async () => {
  const emu = await emulate();
  const response = await emu.fetch(emu.runtime("agent").url, { method: "POST", body: Buffer.alloc(100_000_000) });
  expect((await response.json()).bytes).toBe(100_000_000);
});

test("a larger one is refused before it is sent", async () => {
  const emu = await emulate();
  const req = request(emu.runtime("agent").url, { method: "POST", headers: { "content-length": 100_000_001 } });
  req.flushHeaders();
  const [res] = await once(req, "response");
  expect([res.statusCode, res.headers["x-amzn-errortype"]]).toEqual([400, "ValidationException"]);
  req.destroy();
});

test("one of unknown length is refused as it passes the limit", async () => {
  const emu = await emulate();
  const req = request(emu.runtime("agent").url, { method: "POST" }).on("error", () => {});
  Readable.from(Array(110).fill(Buffer.alloc(1_000_000))).pipe(req);
  const [res] = await once(req, "response");
  expect(res.statusCode).toBe(400);
  expect(findingsOf(emu, "limit-exceeded")).toHaveLength(1);
  req.destroy();
});

test("an answer that declares over 100 MB is refused", async () => {
  const emu = await emulate();
  const answer = await call(emu, { flood: 101, headers: { "content-length": "101000000" } });
  expect([answer.status, answer.json.message]).toEqual([424, expect.stringContaining("100000000 bytes")]);
});

test("a synchronous call is cut at 15 minutes and not before", async () => {
  const emu = await emulate();
  const session = newSessionId();
  const waiting = call(emu, { hold: true }, { session });
  await expect.poll(async () => (await call(emu, {}, { session })).json.held).toBe(1);
  await emu.clock.advance(880);
  expect(emu.requests().filter(({ durationMs }) => durationMs === null)).toHaveLength(1);
  await emu.clock.advance(20);
  expect(await waiting).toMatchObject({ status: 424, json: { message: expect.stringContaining("15 minutes") } });
  expect(emu.sessions.list()).toHaveLength(1);
});

test("a stream is cut at 60 minutes and not before", async () => {
  const emu = await emulate({ runtimes: { agent: probe() } });
  const stream = reader(await send(emu, { chunks: 2, hold: true }));
  await stream.next();
  await emu.clock.advance(3580);
  expect(emu.sessions.list()[0].state).toBe("active");
  await emu.clock.advance(20);
  expect(await stream.rest()).toBe("");
  expect(findingsOf(emu, "limit-exceeded")[0].message).toContain("60 minutes");
});
