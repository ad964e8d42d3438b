"""Qwen Code."""

from lidar_watcher.agents import Agent, ClientInstall, Payload


class Qwen(Agent):
    name = "qwen"
    user_folder, user_folder_variable = ".qwen", "QWEN_HOME"
    hook_file = ".qwen/settings.json"
    shell_tools = ("run_shell_command", "monitor")
    approvals = (
        "Restart Qwen Code, and trust the folder if it asks.",
        "Allow a lidar-harness tool when the model first calls it.",
    )
    unheard_events = ("SubagentStart", *Agent.unheard_events)
    echoes_refusal = escapes_brackets = allows_comments = True
    project_variable = "QWEN_PROJECT_DIR"
    session_variable = marker_variable = "QWEN_CODE_SESSION_ID"

    def translate(self, payload: Payload) -> Payload | None:
        """It sends a prompt event with every request to the model, and for the end of a background task."""
        prompt = payload.text("prompt").lstrip()
        is_typed = "submitted_prompt" in payload or (prompt and "<task-notification>" not in prompt)
        return payload if is_typed or payload.get("hook_event_name") != "UserPromptSubmit" else None

    def files(self, setup: ClientInstall) -> None:
        settings = setup.own_file("settings.json")
        setup.server(settings, "mcpServers", setup.server_fields())
        events = "SessionStart UserPromptSubmit PostToolBatch Stop SubagentStart SubagentStop"
        # It reads 1000 or more as milliseconds, and less as seconds.
        per_second = 1 if setup.timeout < 1000 else 1000
        setup.hooks(settings, events, {"PreToolUse": setup.tool_matcher()}, per_second=per_second)
