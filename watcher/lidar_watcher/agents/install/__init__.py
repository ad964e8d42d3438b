"""Registers the MCP server and the hooks in an agent client's settings, and takes them out again."""
