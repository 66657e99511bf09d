"""A stateful server from the `mcp` package, whose MCPServer was once named FastMCP."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

mcp = MCPServer("greeter")


class Person(BaseModel):
    name: str


def ask_name() -> Elicit[Person]:
    return Elicit("What is your name?", Person)


@mcp.tool()
def greet(person: Annotated[Person, Resolve(ask_name)]) -> str:
    return f"Hello, {person.name}"


@mcp.tool()
def add(a: int, b: int) -> int:
    return a + b


mcp.run("streamable-http", host="0.0.0.0")
