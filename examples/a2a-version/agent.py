from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from bedrock_agentcore.runtime import serve_a2a


class Shout(AgentExecutor):
    async def execute(self, context, event_queue):
        loud = context.get_user_input().upper()
        await event_queue.enqueue_event(new_text_message(loud))

    async def cancel(self, context, event_queue):
        """There is never a task to cancel."""


serve_a2a(Shout())
