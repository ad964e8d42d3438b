"""Agent clients: one module each, and the hook and install code that they share. On the hook path."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar, Literal

    from lidar_watcher.agents.install.setup import ClientInstall as ClientInstall

    EventKind = Literal["start", "prompt", "shell", "tools", "stop"]
else:
    ClientInstall = (
        object  # a client's module names it in an annotation, and a hook must not load the install code
    )

CLIENTS = ("claude", "opencode", "codex", "gemini", "copilot", "qwen", "cursor")
SERVER_NAME = "lidar-harness"
# The client's process, for a hook that runs under a shell of ours.
CALLER_VARIABLE = "LIDAR_HARNESS_CALLER"
_LOADED: dict[str, Agent] = {}


class Payload(dict[str, object]):
    """A hook's event as the client sent it."""

    def text(self, key: str) -> str:
        value = self.get(key)
        return value if isinstance(value, str) else ""

    def objects(self, key: str) -> list[Payload]:
        value = self.get(key)
        return [Payload(each) for each in value if isinstance(each, dict)] if isinstance(value, list) else []


class Agent:
    """All that we know of one client. Its module has a subclass, which says how it differs."""

    name: str
    programs: tuple[str, ...] = ()  # that show it to be installed, beside one of its own name
    # The folder of its user-wide settings, from the home folder; and a variable that names another.
    user_folder: str
    user_folder_variable = ""
    # One that names the folder above it, in place of the home folder.
    home_variable = ""
    hook_file: str  # in a project
    shell_tools: tuple[str, ...]
    approvals: tuple[str, ...]  # what is left for the user to do after an install
    # Its names for the daemon's events. "shell" is for all that come before a tool call.
    events: ClassVar[dict[str, EventKind]] = {
        **dict.fromkeys(("SessionStart", "SubagentStart"), "start"),
        "UserPromptSubmit": "prompt",
        "PreToolUse": "shell",
        **dict.fromkeys(("PostToolBatch", "PostToolUse", "PostToolUseFailure"), "tools"),
        **dict.fromkeys(("Stop", "SubagentStop"), "stop"),
    }
    # The model does not get the context in an answer to these.
    unheard_events: tuple[str, ...] = ("Stop", "SubagentStop")
    can_refuse = True  # a stop
    echoes_refusal = False  # as a prompt
    escapes_brackets = False  # in context
    shows_user_messages = True
    # Its sub-agents may run on past their parent's stop, and no field of the stop says so.
    hides_running_subagents = False
    allows_comments = False  # in its JSON files
    project_variable = ""  # gives a hook the folder that the client was started in
    # What ties an MCP call to a session: keys of the call's `_meta`, and variables of the server.
    call_id_key = session_key = session_variable = ""
    marker_variable = ""  # shows that the server's parent is this client, whose calls have no id

    def __init_subclass__(cls) -> None:
        _LOADED[cls.name] = cls()

    def sender(self, payload: Payload) -> Agent:
        """Another client may run this one's hooks."""
        return self

    def translate(self, payload: Payload) -> Payload | None:
        """With the fields that the shared code reads; None for an event to pass over.

        Each installed copy of the hook does this.
        """
        return payload

    def follow(self, payload: Payload) -> Payload | None:
        """The same, for what is worked out from the order of events. Only one copy gets this far."""
        return payload

    def launch_folder(self, payload: Payload) -> str:
        return os.environ.get(self.project_variable, "")

    def render(self, payload: Payload, context: str, refusal: str, for_user: str) -> dict[str, object]:
        """The hook's output. Each text may be "", and at most one of the first two is not."""
        output: dict[str, object] = {"decision": "block", "reason": refusal} if refusal else {}
        if context:
            name = payload["hook_event_name"]
            output["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
        return output | ({"systemMessage": for_user} if for_user else {})

    def silence(self, event: str) -> str:
        """What a hook prints when it has nothing to say."""
        return ""

    def files(self, setup: ClientInstall) -> None:
        """Tells `setup` what goes into which files, a project's or the user's."""
        raise NotImplementedError


def agent_named(name: str) -> Agent:
    """Loads that client's module and no other."""
    if name not in CLIENTS:
        raise ValueError(f"unknown client {name!r}; use one of {', '.join(CLIENTS)}")
    __import__(f"{__name__}.{name}")
    return _LOADED[name]
