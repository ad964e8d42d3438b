"""The MCP server: a thin client of each project's daemon."""
