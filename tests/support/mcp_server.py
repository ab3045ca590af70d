"""An MCP server for the tests, on standard input and output. `build` gives the same one for HTTP."""

import asyncio
import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations


def build():
    server = MCPServer("test", log_level="CRITICAL")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool(name="env.read", annotations=ToolAnnotations(read_only_hint=True))
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool(name="env_read")
    def pid() -> int:
        return os.getpid()

    @server.tool()
    def refuse() -> str:
        raise ToolError("no such record")

    @server.tool()
    async def hang() -> str:
        await asyncio.sleep(60)

    @server.tool()
    def crash() -> str:
        os._exit(1)

    return server


if __name__ == "__main__":
    print("noise on stderr", file=sys.stderr)
    print("noise on stdout", flush=True)
    build().run()
