"""A BedrockAgentCoreApp from PyPI. It behaves as http-app.js does."""

from bedrock_agentcore.runtime import BedrockAgentCoreApp
from gate import gate_opened

app = BedrockAgentCoreApp()
state = {"calls": 0, "task": None}


async def words(payload):
    for word in payload["prompt"].split(" "):
        yield {"word": word}
        await gate_opened(payload.get("gate"))


@app.entrypoint
def invoke(payload, context):
    state["calls"] += 1
    if payload.get("stream"):
        return words(payload)
    if payload.get("busy") is True:
        state["task"] = app.add_async_task("work")
    if payload.get("busy") is False:
        app.complete_async_task(state["task"])
    return {
        "result": f"echo: {payload.get('prompt')}",
        "sessionId": context.session_id,
        "calls": state["calls"],
    }


@app.websocket
async def converse(socket, context):
    size = 0
    await socket.accept()
    await socket.send_text(f"session {context.session_id}")
    while (message := await socket.receive())["type"] == "websocket.receive":
        if (text := message.get("text")) is None:
            size = len(message["bytes"])
        else:
            await socket.send_text(str(size) if text == "size" else f"echo: {text}")


app.run()
