"""The tools of MCP servers, as commands. The SDK is slow to import, so `server` loads its users late."""
