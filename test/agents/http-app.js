// A BedrockAgentCoreApp from npm. Payload: `prompt`; `stream` (with `gate`) for SSE; `busy` to start or end a task.
import { BedrockAgentCoreApp } from "bedrock-agentcore/runtime";
import { gateOpened } from "./gate.js";

let calls = 0;
let task;

async function* words({ prompt, gate }) {
  for (const word of prompt.split(" ")) {
    yield { word };
    await gateOpened(gate);
  }
}

const app = new BedrockAgentCoreApp({
  invocationHandler: {
    process(payload, { sessionId }) {
      calls++;
      if (payload.stream) return words(payload);
      if (payload.busy === true) task = app.addAsyncTask("work");
      if (payload.busy === false) app.completeAsyncTask(task);
      return { result: `echo: ${payload.prompt}`, sessionId, calls };
    },
  },
  // Greets with the session id, then echoes. The text "size" asks how many bytes the last binary message had.
  websocketHandler(socket, { sessionId }) {
    let size = 0;
    socket.send(`session ${sessionId}`);
    socket.on("message", (data, isBinary) => {
      if (isBinary) size = data.length;
      else socket.send(String(data) === "size" ? String(size) : `echo: ${data}`);
    });
  },
});

app.run();
