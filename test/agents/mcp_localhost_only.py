"""An MCP server left at its defaults, under which it accepts only a localhost Host."""

from mcp.server.mcpserver import MCPServer

mcp = MCPServer("calculator")


@mcp.tool()
def add(a: int, b: int) -> int:
    return a + b


mcp.run("streamable-http", stateless_http=True)
