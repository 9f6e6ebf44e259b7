"""The tools of MCP servers, as commands. Only `connection` imports the SDK."""
