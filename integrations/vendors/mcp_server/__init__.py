"""The tools of any MCP server that can be reached over HTTP."""

from .integration import McpServer

__all__ = ["McpServer"]
