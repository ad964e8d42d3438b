"""A client's event in the daemon's words, with what its tool calls wrote as far as their arguments show."""

from __future__ import annotations

import os
import re

from lidar_watcher.agents import Agent, Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lidar_watcher.agents import EventKind
    from lidar_watcher.protocol.answers import HookEvent

_PROMPT_CHARACTERS = 20_000
# Built-in tools and those of other MCP servers alike. A tool that only reads must not claim a file.
_WRITING_VERBS = ("write", "edit", "patch", "replace", "create", "insert", "move", "rename", "delete")
_PATH_KEYS = {"filepath", "notebookpath", "relativepath", "path", "file", "source", "destination"}
_BACKGROUND_KEYS = ("run_in_background", "is_background", "isBackground", "detach")
_UNDER_WAY = ("running", "pending")
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"


def new_event(agent: Agent, payload: Payload, kind: EventKind) -> HookEvent:
    event: HookEvent = {"event": kind, "session": payload.text("session_id"), "label": agent.name}
    return event | {"agent": payload.text("agent_id")} if payload.text("agent_id") else event


def event_of(agent: Agent, payload: Payload, cwd: str) -> HookEvent | None:
    """None for an event that is nothing to the daemon."""
    if (kind := agent.events.get(payload.text("hook_event_name"))) is None:
        return None
    event = new_event(agent, payload, kind)
    if kind == "start":
        source = payload.text("source")
        event["source"] = source if source in ("resume", "compact") else "startup"
    elif kind == "prompt" and "agent" not in event:  # a sub-agent's task begins no turn
        event["prompt"] = payload.text("prompt")[:_PROMPT_CHARACTERS]
    elif kind == "tools":
        calls = payload.objects("tool_calls") if isinstance(payload.get("tool_calls"), list) else [payload]
        written = (written_files(call.text("tool_name"), call.get("tool_input"), cwd) for call in calls)
        event["files"] = sorted({path for paths in written for path in paths})
        commands = [call for call in calls if call.text("tool_name") in agent.shell_tools]
        event["shell"] = bool(commands)
        event["background"] = any(map(_runs_on, commands))
        event["awaitsShell"] = bool(payload.get("awaits_command"))
    elif kind == "stop":
        event["canRefuse"] = agent.can_refuse
        tasks = [each for each in payload.objects("background_tasks") if each.text("status") in _UNDER_WAY]
        is_agent = ["agent" in each.text("type") or bool(each.text("agent_type")) for each in tasks]
        event["subagents"] = agent.hides_running_subagents or any(is_agent)
        event["background"] = bool(payload.get("awaits_command")) or not all(is_agent)
    elif kind != "shell" or payload.text("tool_name") not in agent.shell_tools:
        return None
    return event


def _runs_on(command: Payload) -> bool:
    """Whether a shell tool returns before its command ends."""
    arguments = command.get("tool_input")
    fields = Payload(arguments if isinstance(arguments, dict) else {})
    is_asked = any(fields.get(key) is True for key in _BACKGROUND_KEYS) or fields.text("mode") == "async"
    return is_asked or command.text("tool_name").lower() == "monitor"


def written_files(tool: str, arguments: object, cwd: str) -> list[str]:
    """Real, absolute paths. What a call writes without naming it is nobody's for sure."""
    action = tool.rpartition("__")[2].lower()
    if not any(verb in action for verb in _WRITING_VERBS):
        return []
    fields = Payload(arguments if isinstance(arguments, dict) else {"patch": arguments})
    names: list[str] = []
    for key, value in (each for part in (fields, *fields.objects("replacements")) for each in part.items()):
        if not isinstance(value, str):
            continue
        if key.replace("_", "").lower() in _PATH_KEYS:
            names.append(value)
        elif action == "apply_patch" or (key in ("patch", "input") and value.startswith("*** Begin Patch")):
            names += re.findall(_PATCH_HEADER, value)
    paths = (os.path.join(cwd, os.path.expanduser(name)) for name in names if name and "\0" not in name)
    return [os.path.realpath(path) for path in paths]
