import { setTimeout as delay } from "node:timers/promises";
import aws4 from "aws4";
import { dropConnections, open, timedCall, wrk } from "../load.js";
import { repeat, rounds, row } from "../rounds.js";
import { startEmulator } from "../servers.js";

/** Each round has a fresh emulator, since a peak never comes down. */
const peakRounds = (work) =>
  rounds(async () => {
    const emulator = await startEmulator();
    const request = await emulator.request();
    await timedCall(request);
    const atRest = emulator.memory("VmRSS");
    await work(request);
    const peak = emulator.memory("VmHWM");
    await emulator.stop();
    return [peak, atRest];
  });

function upload({ url }) {
  const { host, pathname: path } = new URL(url);
  const body = Buffer.alloc(100_000_000);
  const unsigned = { host, path, body, service: "bedrock-agentcore", region: "us-west-2" };
  const { headers } = aws4.sign(unsigned, { accessKeyId: "bench", secretAccessKey: "bench" });
  return timedCall({ url, headers, body });
}

/** Rests for 50 ms after every 10 MB, so the agent is always ahead. */
async function readSlowly(request) {
  let bytes = 0;
  for await (const chunk of await open({
    ...request,
    headers: { ...request.headers, accept: "text/x-flood;n=1000" },
  })) {
    if (Math.floor((bytes + chunk.length) / 1e7) > Math.floor(bytes / 1e7)) await delay(50);
    bytes += chunk.length;
  }
  if (bytes !== 1e9) throw new Error(`The stream ended after ${bytes} bytes.`);
}

export async function peaks() {
  const target = { atMostMore: 100 };
  return [
    row("Peak memory, a 100 MB request", "at rest", "MB", await peakRounds(upload), target),
    row("Peak memory, a 1 GB stream to a slow reader", "at rest", "MB", await peakRounds(readSlowly), target),
  ];
}

export async function soak() {
  const results = await rounds(async () => {
    const emulator = await startEmulator();
    const lifetime = async () => {
      const request = await emulator.request();
      await timedCall(request);
      await emulator.control("sessions/expire", { runtime: "agent", id: request.session });
    };
    let calls = 0;
    const runTenths = async (from, to) => {
      for (let tenth = from + 1; tenth <= to; tenth++) {
        await Promise.all([repeat(50, lifetime), repeat(50, lifetime)]);
        const request = await emulator.request();
        while (calls < tenth * 20_000) calls += (await wrk(request, { connections: 32, seconds: 1 })).requests;
        await emulator.control("sessions/expire", { runtime: "agent", id: request.session });
      }
      dropConnections();
      await delay(5000);
      return { memory: emulator.memory("VmRSS"), descriptors: emulator.descriptors() };
    };
    const early = await runTenths(0, 1);
    const late = await runTenths(1, 10);
    await emulator.stop();
    return [late, early];
  });
  const of = (key) => results.map((pair) => pair.map((reading) => reading[key]));
  return [
    row("Memory after 200,000 calls and 1,000 sessions", "after a tenth", "MB", of("memory"), { atMost: 1.15 }),
    row("Open descriptors after the same", "after a tenth", "", of("descriptors"), { atMostMore: 0 }),
  ];
}
