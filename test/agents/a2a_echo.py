from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor


class Echo(AgentExecutor):
    async def execute(self, context, event_queue):
        reply = new_text_message(f"echo: {context.get_user_input()}")
        await event_queue.enqueue_event(reply)

    async def cancel(self, context, event_queue):
        """It answers with a message, so there is never a task to cancel."""
