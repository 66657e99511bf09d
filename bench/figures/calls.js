import { open, timedCall, wrk } from "../load.js";
import { median, rounds, row } from "../rounds.js";
import { startAgent, startEmulator, startHttpProxy, startNginx } from "../servers.js";

export async function throughput() {
  const agent = await startAgent();
  const targets = [await (await startEmulator()).request(), await startHttpProxy(agent), await startNginx(agent)];
  await timedCall(targets[0]);
  const measure = async (seconds) => {
    const rates = [];
    for (const target of targets) rates.push((await wrk(target, { connections: 32, seconds })).perSecond);
    return rates;
  };
  await measure(6);
  const results = await rounds(() => measure(4));
  const name = "Warm calls a second, 32 connections";
  return [
    row(name, "`http-proxy`", "", results, { atLeast: 1.2 }),
    row(
      name,
      "nginx",
      "",
      results.map(([emulator, , nginx]) => [emulator, nginx]),
      { atLeast: 0.33 },
    ),
  ];
}

async function chunkDelayUs(target) {
  const delays = [];
  for await (const chunk of await open({ ...target, headers: { ...target.headers, accept: "text/x-ticks;n=500" } })) {
    const now = process.hrtime.bigint();
    for (const [written] of String(chunk).matchAll(/\d+/g)) delays.push(Number(now - BigInt(written)) / 1000);
  }
  return median(delays);
}

export async function latency() {
  const agent = await startAgent();
  const proxies = [await (await startEmulator()).request(), await startHttpProxy(agent)];
  await timedCall(proxies[0]);
  const added = (measure) => async () => {
    const direct = await measure(agent);
    return [(await measure(proxies[0])) - direct, (await measure(proxies[1])) - direct];
  };
  const perCall = added(async (target) => (await wrk(target, { connections: 1, seconds: 2 })).medianUs);
  await perCall();
  return [
    row("Added latency, one connection", "`http-proxy`", "µs", await rounds(perCall)),
    row("Added latency per SSE chunk", "`http-proxy`", "µs", await rounds(added(chunkDelayUs))),
  ];
}

export async function sessions() {
  const emulator = await startEmulator();
  const timeWith = async (count) => {
    const { length } = await emulator.control("sessions");
    for (let live = length; live < count - 1; live++) await timedCall(await emulator.request());
    const request = await emulator.request();
    await timedCall(request);
    await wrk(request, { connections: 1, seconds: 1 });
    return (await wrk(request, { connections: 1, seconds: 4 })).medianUs;
  };
  const results = await rounds(async () => {
    await emulator.control("reset", {});
    const few = await timeWith(20);
    return [await timeWith(200), few];
  });
  return [row("Warm call with 200 live sessions", "with 20", "µs", results, { atMost: 1.2 })];
}
