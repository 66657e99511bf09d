"""An a2a-sdk 1.x server. With --fill-version it takes a missing A2A-Version as 1.0."""

import os
import sys

import uvicorn
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import (
    DefaultServerCallContextBuilder,
    create_agent_card_routes,
    create_jsonrpc_routes,
)
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from a2a_echo import Echo
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


class FillVersion(DefaultServerCallContextBuilder):
    def build(self, request):
        context = super().build(request)
        context.state["headers"].setdefault("a2a-version", "1.0")
        return context


card = AgentCard(
    name="echo",
    description="Repeats what it is told",
    version="1.0.0",
    capabilities=AgentCapabilities(streaming=True),
    supported_interfaces=[
        AgentInterface(
            url=os.environ["AGENTCORE_RUNTIME_URL"],
            protocol_binding="JSONRPC",
            protocol_version="1.0",
        )
    ],
)
handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), card)
builder = FillVersion() if "--fill-version" in sys.argv else None
routes = [
    Route("/ping", lambda _: JSONResponse({"status": "Healthy"})),
    *create_agent_card_routes(card),
    *create_jsonrpc_routes(handler, "/", context_builder=builder),
]

uvicorn.run(Starlette(routes=routes), host="0.0.0.0", port=9000)
