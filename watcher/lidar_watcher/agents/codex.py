"""Codex."""

from lidar_engine.core.places import HOME_VARIABLE
from lidar_watcher.agents import Agent, ClientInstall


class Codex(Agent):
    name = "codex"
    shell_tools = ("Bash",)
    approvals = (
        "Restart Codex in this folder, and trust the project when it asks.",
        "Run /hooks in Codex and trust the lidar-harness hooks. Until then it skips them silently.",
    )
    call_id_key = "callId"
    session_key = "threadId"

    def project_files(self, setup: ClientInstall) -> None:
        # Codex strips a server's environment, but not a hook's. Both must find the same daemon and tools.
        passed = [HOME_VARIABLE, "VIRTUAL_ENV"]
        server = setup.server_fields(required=True, startup_timeout_sec=30, env_vars=passed)
        setup.server(".codex/config.toml", "mcp_servers", server)
        events = "SessionStart UserPromptSubmit PostToolUse Stop SubagentStart SubagentStop"
        setup.hooks(".codex/hooks.json", events, {"PreToolUse": setup.tool_matcher()})
