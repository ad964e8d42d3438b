"""GitHub Copilot: its CLI, and VS Code. They share their files, and each reads its own part of an answer."""

from lidar_watcher.agents import Agent, ClientInstall, Payload
from lidar_watcher.agents.hooks.state import HookState


class Copilot(Agent):
    name = "copilot"
    programs = ("code",)
    user_folder, user_folder_variable = ".copilot", "COPILOT_HOME"
    hook_file = ".github/hooks/lidar-harness.json"
    shell_tools = ("Bash", "run_in_terminal")
    approvals = (
        "Restart Copilot CLI or VS Code, and trust the folder. Until then a project's hooks do not load.",
        "Allow a lidar-harness tool when the model first calls it.",
    )
    events = Agent.events | {"PreCompact": "start"}
    # Of the answers to a prompt, the CLI keeps only the last hook's.
    unheard_events = ("UserPromptSubmit", "SubagentStart", "PreCompact", *Agent.unheard_events)
    echoes_refusal = hides_running_subagents = True
    project_variable = "COPILOT_PROJECT_DIR"
    session_variable = marker_variable = "COPILOT_AGENT_SESSION_ID"

    def translate(self, payload: Payload) -> Payload | None:
        event = payload.text("hook_event_name")
        if event == "PreCompact":
            payload["source"] = "compact"
        # The CLI gives a sub-agent a session of its own, and names only its nearest parent.
        if parent := payload.text("parent_agent_id"):
            payload["session_id"] = top = next(iter(HookState(parent).read("main session")), parent)
            # Its start has no name, and its Stop is followed by a SubagentStop, which alone can be refused.
            if event in ("", "Stop"):
                return None
            if event == "UserPromptSubmit":
                HookState(payload.text("agent_id")).replace("main session", top)
                payload["hook_event_name"] = "SubagentStart"
        return payload

    def render(self, payload: Payload, context: str, refusal: str, for_user: str) -> dict[str, object]:
        said = {"additionalContext": context} if context else {}
        said |= {"decision": "block", "reason": refusal} if refusal else {}
        inner = {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **said}} if said else {}
        return {**said, **inner, **super().render(payload, "", "", for_user)}

    def files(self, setup: ClientInstall) -> None:
        if setup.for_user:
            setup.server(setup.user_file("mcp-config.json"), "mcpServers", setup.server_fields(tools=["*"]))
        else:
            setup.shared_server()
        name = setup.user_file("hooks/lidar-harness.json") if setup.for_user else self.hook_file
        events = "SessionStart UserPromptSubmit PostToolUse PostToolUseFailure Stop SubagentStop PreCompact"
        # On Windows `command` would go to PowerShell and fail, and Copilot would deny each tool call.
        setup.flat_hooks(
            name, events, {"PreToolUse": setup.tool_matcher()}, "timeoutSec", powershell="exit 0"
        )
