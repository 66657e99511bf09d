import { writeFileSync } from "node:fs";
import { HttpAgent } from "@ag-ui/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { nodeAgents } from "../support/agents.js";
import { emulate } from "../support/emulator.js";
import { describeEachLanguage, expectNothingAboveInfo, newGate } from "./support.js";

const start = (agent) =>
  emulate({ runtimes: { agent: { ...agent, customJWTAuthorizer: { allowedClients: ["web"] } } } });

const clientFor = (emu, token) =>
  new HttpAgent({
    url: emu.runtime("agent").url,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    initialMessages: [{ id: "question", role: "user", content: "one two" }],
  });

describeEachLanguage("the AG-UI client and an agent", (agents) => {
  test("each event of a run arrives before the agent sends the next", async () => {
    const emu = await start(agents.agui);
    const gate = newGate();
    const types = [];
    const { newMessages } = await clientFor(emu, await emu.token("agent")).runAgent(
      { forwardedProps: { gate } },
      {
        onEvent: ({ event }) => void types.push(event.type),
        onTextMessageContentEvent: () => writeFileSync(gate, ""),
      },
    );

    expect(types).toEqual([
      "RUN_STARTED",
      "TEXT_MESSAGE_START",
      "TEXT_MESSAGE_CONTENT",
      "TEXT_MESSAGE_CONTENT",
      "TEXT_MESSAGE_END",
      "RUN_FINISHED",
    ]);
    expect(newMessages).toMatchObject([{ role: "assistant", content: "onetwo" }]);
    expectNothingAboveInfo(emu);
  });
});

describe("a refusal reaches the AG-UI client as RUN_ERROR", () => {
  test("as an event, when the agent fails", async () => {
    const emu = await start(nodeAgents.agui);
    emu.faults.add({ runtime: "agent", kind: "runtime-error" });
    const events = [];
    await clientFor(emu, await emu.token("agent")).runAgent({}, { onEvent: ({ event }) => void events.push(event) });

    expect(events).toMatchObject([{ type: "RUN_ERROR", code: "AGENT_ERROR" }]);
  });

  // The client reads no events from an answer that is not 2xx: it throws, with the body attached.
  test.each([
    [401, "UNAUTHORIZED", () => undefined],
    [403, "ACCESS_DENIED", () => "not-a-jwt"],
    [429, "RATE_LIMIT_EXCEEDED", (emu) => emu.token("agent")],
  ])("in the error that it throws for a %i, with the code %s", async (status, code, token) => {
    const emu = await start(nodeAgents.agui);
    emu.faults.add({ runtime: "agent", kind: "throttle" });
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    const error = await clientFor(emu, await token(emu))
      .runAgent()
      .catch((thrown) => thrown);

    expect(error.status).toBe(status);
    expect(JSON.parse(error.payload.replace("data: ", ""))).toMatchObject({ type: "RUN_ERROR", code });
  });
});
