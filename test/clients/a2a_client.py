"""Finds an agent by its card with a2a-sdk. Usage: a2a_client.py URL TOKEN SESSION"""

import asyncio
import json
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_stream_response_text, new_text_message
from a2a.types import Role, SendMessageRequest
from a2a.utils.errors import A2AError


async def ask(url, token, session):
    headers = {
        "Authorization": f"Bearer {token}",
        "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": session,
    }
    async with httpx.AsyncClient(headers=headers, timeout=60) as http:
        client = await create_client(url, ClientConfig(httpx_client=http))
        message = new_text_message("hi", role=Role.ROLE_USER)
        replies = client.send_message(SendMessageRequest(message=message))
        try:
            return {"replies": [get_stream_response_text(r) async for r in replies]}
        except A2AError as error:
            return {"error": type(error).__name__, "message": str(error)}


print(json.dumps(asyncio.run(ask(*sys.argv[1:]))))
