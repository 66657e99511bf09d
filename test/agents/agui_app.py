"""The AgentCore SDK's AG-UI server. It repeats the last message, word by word."""

from ag_ui import core
from bedrock_agentcore.runtime import serve_ag_ui
from gate import gate_opened


async def run(request):
    ids = {"thread_id": request.thread_id, "run_id": request.run_id}
    yield core.RunStartedEvent(**ids)
    yield core.TextMessageStartEvent(message_id="reply", role="assistant")
    for word in request.messages[-1].content.split(" "):
        yield core.TextMessageContentEvent(message_id="reply", delta=word)
        await gate_opened((request.forwarded_props or {}).get("gate"))
    yield core.TextMessageEndEvent(message_id="reply")
    yield core.RunFinishedEvent(**ids)


serve_ag_ui(run)
