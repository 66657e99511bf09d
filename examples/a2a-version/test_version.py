import asyncio
from uuid import uuid4

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_stream_response_text, new_text_message
from a2a.types import Role, SendMessageRequest
from a2a.utils.errors import VersionNotSupportedError


async def say(emu, runtime, text):
    http = httpx.AsyncClient(timeout=60)
    http.headers["Authorization"] = f"Bearer {emu.token(runtime)}"
    http.headers["X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"] = str(uuid4())
    async with http:
        url = emu.runtime(runtime)["url"]
        client = await create_client(url, ClientConfig(httpx_client=http))
        call = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
        return [get_stream_response_text(r) async for r in client.send_message(call)]


def test_the_platform_drops_the_header(emu):
    with pytest.raises(VersionNotSupportedError, match="A2A version '0.3'"):
        asyncio.run(say(emu, "broken", "hello"))

    call = emu.requests()[-1]
    assert call["callerSent"]["headers"]["a2a-version"] == "1.0"
    assert "a2a-version" not in call["agentReceived"]["headers"]
    errors = [f["id"] for f in emu.findings() if f["severity"] == "error"]
    assert errors == ["a2a-version-dropped"]


def test_the_allowlist_lets_it_through(emu):
    assert asyncio.run(say(emu, "fixed", "hello")) == ["HELLO"]
