"""A stateless FastMCP server. It has no /ping."""

import fastmcp

fastmcp.settings.check_for_updates = "off"
mcp = fastmcp.FastMCP("calculator")


@mcp.tool
def add(a: int, b: int) -> int:
    return a + b


mcp.run(transport="http", host="0.0.0.0", stateless_http=True, show_banner=False)
