"""Each client's events in the daemon's words, and the daemon's answers in the client's.

OpenCode has no command hooks. Our plug-in there sends the shapes of Claude Code.
"""

from __future__ import annotations

from lidar_watcher.agents.hooks.tool_calls import SHELL_TOOLS, written_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lidar_watcher.protocol.answers import HookEvent

BEFORE_TOOL = ("PreToolUse", "BeforeTool")
_AFTER_TOOLS = ("PostToolBatch", "PostToolUse", "PostToolUseFailure", "AfterTool")
_PROMPT_CHARACTERS = 20_000


def text_field(payload: dict[str, Any], key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def new_event(client: str, payload: dict[str, Any]) -> HookEvent:
    event: HookEvent = {"event": "start", "session": payload["session_id"], "label": client}
    if agent := text_field(payload, "agent_id"):
        event["agent"] = agent
    return event


def event_of(client: str, payload: dict[str, Any], cwd: str) -> HookEvent | None:
    """None for an event that is nothing to the daemon."""
    name = payload["hook_event_name"]
    event = new_event(client, payload)
    if name in ("SessionStart", "SubagentStart"):
        source = payload.get("source")
        event["source"] = source if source in ("resume", "compact") else "startup"
    elif name == "PreCompress" and payload.get("trigger") == "manual":
        # Gemini CLI also sends it before every request, whether it then compresses or not.
        event["source"] = "compact"
    elif (
        name in ("UserPromptSubmit", "BeforeAgent") and "agent" not in event
    ):  # a sub-agent's task begins no turn
        event["event"] = "prompt"
        # Gemini CLI puts what the start hook said in front of the user's words.
        event["prompt"] = text_field(payload, "prompt").split("</hook_context>")[-1][:_PROMPT_CHARACTERS]
    elif name in BEFORE_TOOL and payload.get("tool_name") in SHELL_TOOLS[client]:
        event["event"] = "shell"
    elif name in _AFTER_TOOLS:
        event["event"] = "tools"
        event["files"], event["shell"] = _effects(client, payload, cwd)
    elif name in ("Stop", "SubagentStop", "AfterAgent"):
        event["event"] = "stop"
        event["canRefuse"] = client != "opencode"
    else:
        return None
    return event


def reaches_model(client: str, payload: dict[str, Any], event: HookEvent) -> bool:
    """Whether context in the answer to this event is shown to the model."""
    if event["event"] == "stop":
        # Claude Code gives the model another go to read it, which must not happen over and over.
        return client == "claude" and not payload.get("stop_hook_active")
    if event["event"] == "start":
        return client != "opencode" and payload["hook_event_name"] != "PreCompress"
    return event["event"] != "shell"


def with_context(payload: dict[str, Any], context: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], "additionalContext": context}}


def _effects(client: str, payload: dict[str, Any], cwd: str) -> tuple[list[str], bool]:
    batch = payload.get("tool_calls")
    files: set[str] = set()
    shell = False
    for call in batch if isinstance(batch, list) else [payload]:
        if isinstance(call, dict):
            tool = text_field(call, "tool_name")
            shell = shell or tool in SHELL_TOOLS[client]
            files.update(written_files(tool, call.get("tool_input"), cwd))
    return sorted(files), shell
