"""Claude Code."""

from lidar_watcher.agents import Agent, ClientInstall

_SETTINGS = ".claude/settings.local.json"


class Claude(Agent):
    name = "claude"
    shell_tools = ("Bash", "PowerShell")
    approvals = (
        "Restart Claude Code in this folder, and trust the folder if it asks.",
        "Allow a lidar-harness tool when the model first calls it. The hooks need no approval.",
    )
    unheard_events = ()
    project_variable = "CLAUDE_PROJECT_DIR"
    call_id_key = "claudecode/toolUseId"
    session_variable = "CLAUDE_CODE_SESSION_ID"  # stays the first session's after `/clear`

    def project_files(self, setup: ClientInstall) -> None:
        setup.server(".mcp.json", "mcpServers", setup.server_fields(alwaysLoad=True))
        setup.list_server(_SETTINGS, "enabledMcpjsonServers")
        events = "SessionStart UserPromptSubmit PostToolBatch Stop SubagentStart SubagentStop"
        # Claude Code has git ignore this file only when it creates the file itself.
        setup.hooks(_SETTINGS, events, {"PreToolUse": setup.tool_matcher()}, personal=True)
