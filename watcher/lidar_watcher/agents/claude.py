"""Claude Code. Cursor and Copilot run its hooks too."""

import os

from lidar_watcher.agents import Agent, ClientInstall, Payload, agent_named
from lidar_watcher.agents.hooks.state import HookState

# Only Claude Code has PostToolBatch, so the others need PostToolUse. These are all their writing tools.
_GUESTS_TOOLS = "Bash|Shell|Write|Edit|Delete"
_BATCHED = "batched"


class Claude(Agent):
    name = "claude"
    user_folder, user_folder_variable = ".claude", "CLAUDE_CONFIG_DIR"
    hook_file = ".claude/settings.local.json"
    shell_tools = ("Bash", "PowerShell", "Monitor", "run_in_terminal")
    approvals = (
        "Restart Claude Code, and trust the folder if it asks.",
        "Allow a lidar-harness tool when the model first calls it. The hooks need no approval.",
    )
    unheard_events = ()
    project_variable = "CLAUDE_PROJECT_DIR"
    call_id_key = "claudecode/toolUseId"
    session_variable = "CLAUDE_CODE_SESSION_ID"  # stays the first session's after `/clear`

    def sender(self, payload: Payload) -> Agent:
        if "cursor_version" in payload or "conversation_id" in payload:
            return agent_named("cursor")
        is_own = os.environ.get(self.session_variable) == payload.text("session_id")
        return agent_named("copilot") if "timestamp" in payload and not is_own else self

    def translate(self, payload: Payload) -> Payload | None:
        state, event = HookState(payload.text("session_id")), payload.text("hook_event_name")
        if event == "PostToolBatch":
            state.is_first(_BATCHED)
        elif event.startswith("PostToolUse") and ("permission_mode" in payload and state.is_marked(_BATCHED)):
            return None
        # The end of a background task comes as a prompt, but the user's task is still the same.
        return None if payload.text("prompt").lstrip().startswith("<task-notification>") else payload

    def render(self, payload: Payload, context: str, refusal: str, for_user: str) -> dict[str, object]:
        """A client that has sent no batch may be a guest that we did not know."""
        is_sure = not (context or refusal) or HookState(payload.text("session_id")).is_marked(_BATCHED)
        if is_sure or not (refusal or payload.text("hook_event_name").startswith("PostToolUse")):
            return super().render(payload, context, refusal, for_user)
        return agent_named("copilot").render(payload, context, refusal, for_user)

    def files(self, setup: ClientInstall) -> None:
        events = "SessionStart UserPromptSubmit PostToolBatch Stop SubagentStart SubagentStop"
        matchers = {"PreToolUse": setup.tool_matcher("Shell")}
        matchers |= {"PostToolUse": _GUESTS_TOOLS, "PostToolUseFailure": "Bash|Shell"}
        if setup.for_user:
            beside = setup.user_file(".claude.json") if os.environ.get(self.user_folder_variable) else None
            setup.server(beside or ".claude.json", "mcpServers", setup.server_fields(alwaysLoad=True))
            setup.hooks(setup.user_file("settings.json"), events, matchers, guest="cursor")
        else:
            setup.shared_server()
            setup.list_server(self.hook_file, "enabledMcpjsonServers")
            # Claude Code has git ignore this file only when it creates the file itself.
            setup.hooks(self.hook_file, events, matchers, guest="cursor", personal=True)
