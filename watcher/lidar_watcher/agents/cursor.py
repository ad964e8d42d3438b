"""Cursor. It sends its own names and fields, also to hooks that it takes from Claude Code's settings."""

from lidar_engine.core.paths import is_within
from lidar_watcher.agents import Agent, ClientInstall, Payload

# It may take an empty answer to these as "deny".
_ASKS_PERMISSION = ("preToolUse", "subagentStart")


class Cursor(Agent):
    name = "cursor"
    programs = ("cursor-agent",)
    user_folder = ".cursor"
    hook_file = ".cursor/hooks.json"
    shell_tools = ("Shell",)
    approvals = ("Restart Cursor, trust the workspace, and enable the lidar-harness server in its settings.",)
    events = {  # noqa: RUF012
        **dict.fromkeys(("sessionStart", "preCompact"), "start"),
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "shell",
        **dict.fromkeys(("postToolUse", "postToolUseFailure"), "tools"),
        "stop": "stop",
    }
    unheard_events = ("beforeSubmitPrompt", "preCompact", "postToolUseFailure", "stop")
    echoes_refusal = True
    shows_user_messages = False
    project_variable = "CURSOR_PROJECT_DIR"

    def translate(self, payload: Payload) -> Payload | None:
        payload["session_id"] = payload.text("conversation_id") or payload.text("session_id")
        payload["cwd"] = payload.text("cwd") or self.launch_folder(payload)
        payload["stop_hook_active"] = bool(payload.get("loop_count"))
        payload["source"] = "compact" if payload.get("hook_event_name") == "preCompact" else "startup"
        # A follow-up would start again what the user has just stopped.
        return None if payload.get("status") in ("aborted", "error") else payload

    def launch_folder(self, payload: Payload) -> str:
        listed = payload.get("workspace_roots")
        roots = [root for root in listed if isinstance(root, str)] if isinstance(listed, list) else []
        holding = (root for root in roots if is_within(payload.text("cwd"), root))
        return super().launch_folder(payload) or next(holding, "") or next(iter(roots), "")

    def render(self, payload: Payload, context: str, refusal: str, for_user: str) -> dict[str, object]:
        said = {"additional_context": context, "followup_message": refusal, "user_message": for_user}
        output: dict[str, object] = {key: text for key, text in said.items() if text}
        return output | ({"permission": "allow"} if payload["hook_event_name"] in _ASKS_PERMISSION else {})

    def silence(self, event: str) -> str:
        return '{"permission": "allow"}' if event[:1].lower() + event[1:] in _ASKS_PERMISSION else "{}"

    def files(self, setup: ClientInstall) -> None:
        # It may start a server anywhere, but fills in this variable.
        server = setup.server_fields(folder="${workspaceFolder}")
        setup.server(setup.own_file("mcp.json"), "mcpServers", server)
        events = "sessionStart beforeSubmitPrompt postToolUse postToolUseFailure stop preCompact"
        setup.flat_hooks(setup.own_file("hooks.json"), events, {"preToolUse": "Shell"}, "timeout")
