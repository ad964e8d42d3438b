"""Takes one event to the daemons that it concerns, and brings their answer back."""

from __future__ import annotations

import json
import os

from lidar_engine.core.paths import is_within
from lidar_engine.core.places import find_root
from lidar_watcher.agents import CALLER_VARIABLE, SERVER_NAME, Agent, Payload
from lidar_watcher.agents.hooks import projects, scope
from lidar_watcher.agents.hooks.copies import is_first_copy
from lidar_watcher.agents.hooks.events import event_of, new_event
from lidar_watcher.agents.hooks.state import HookState
from lidar_watcher.agents.hooks.trusted import trusting_folder
from lidar_watcher.client import exchange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lidar_watcher.protocol.answers import HookAnswer, HookEvent

# A daemon that waits says so every second, so a longer silence means that it hangs.
_SILENCE_SECONDS = 10
_SILENCE_SECONDS_WHILE_OFF = 2
_OPENING, _CLOSING = "\u2039", "\u203a"
_HELD_ANSWERS = 2  # clients cut context at 10,000 characters


def answer(installed_for: Agent, data: bytes, for_user: bool) -> str:
    """The hook's output. `for_user`: it is installed for all of the user's projects."""
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except ValueError as error:
        raise ValueError(f"the event on stdin is not JSON ({error})") from None
    payload = Payload(fields if isinstance(fields, dict) else {})
    agent = installed_for.sender(payload)
    output = _output(agent, installed_for, payload, for_user)
    return json.dumps(output) if output else agent.silence(payload.text("hook_event_name"))


def _output(agent: Agent, installed_for: Agent, given: Payload, for_user: bool) -> dict[str, object] | None:
    # It differs for each client, and must not make its checkers differ.
    client_process = os.environ.pop(CALLER_VARIABLE, "") or str(os.getppid())
    if (payload := agent.translate(given)) is None:
        return None
    for key in ("hook_event_name", "session_id"):
        if not payload.text(key):
            raise ValueError(f"the event on stdin has no {key}")
    state, kind = HookState(payload.text("session_id")), agent.events.get(payload.text("hook_event_name"))
    if kind is None:
        return None
    cwd = os.path.abspath(payload.text("cwd"))
    if for_user and (notice := scope.why_idle(agent, installed_for, payload, cwd)) is not None:
        is_due = notice and kind != "shell" and state.is_first(notice)
        return agent.render(payload, "", "", notice) if is_due else None
    if not is_first_copy(payload, f"{installed_for.name} {for_user}"):
        return None
    # A refused stop that comes back as a prompt must not begin a new turn.
    if kind == "prompt" and agent.echoes_refusal and payload.text("prompt").strip() in state.take("refusal"):
        return None
    if (payload := agent.follow(payload)) is None:
        return None
    # Each client spells an MCP tool's name in its own way, but all put the server's name first.
    if kind == "shell" and SERVER_NAME in payload.text("tool_name").replace("_", "-"):
        from lidar_watcher.agents.hooks.identity import announce_call

        call_id = payload.text("tool_use_id") if agent.call_id_key else ""
        announce_call(call_id, client_process, payload.text("session_id"), payload.text("agent_id"))
        return None
    event = event_of(agent, payload, cwd)
    return None if event is None else _Relay(agent, payload, event, cwd, for_user).run()


class _Relay:
    def __init__(self, agent: Agent, payload: Payload, event: HookEvent, cwd: str, for_user: bool) -> None:
        self.agent, self.payload, self.event, self.cwd, self.for_user = agent, payload, event, cwd, for_user
        self.state = HookState(event["session"])
        self.subagent = event.get("agent", "")
        # Context at a stop gives the model another go to read it, which must not happen over and over.
        unheard = event["event"] == "shell" or (event["event"] == "stop" and payload.get("stop_hook_active"))
        self.reaches_model = not unheard and payload["hook_event_name"] not in agent.unheard_events
        self.context: list[str] = []
        self.refusals: list[str] = []
        self.warnings: list[str] = []  # for the user alone
        self.notices: list[str] = []  # about us, not the code: for the user too, and never a cause to go on

    def run(self) -> dict[str, object]:
        events = self._events()
        try:
            home = scope.home_of(self.agent, self.payload, self.cwd, find_root)
            questions = [(root, event) for event in events for root in self._roots(home, event)]
        except Exception as error:
            self._say_off("", error)
        else:
            for root, event in questions:
                self._ask(root, event, "" if root == home else f"In {root}: ")
        if self.event.get("source") == "startup" and not self.subagent:
            self.state.prune_others()
        return self._output()

    def _events(self) -> list[HookEvent]:
        """A compaction whose answer the model would not read is asked about later, so that it is fresh."""
        compacted = f"compacted {self.subagent}"
        if self.event.get("source") == "compact" and not self.reaches_model:
            self.state.add(compacted, "yes")
            return []
        if self.event["event"] in ("prompt", "tools") and self.state.take(compacted):
            return [new_event(self.agent, self.payload, "start") | {"source": "compact"}, self.event]
        return [self.event]

    def _roots(self, home: str, event: HookEvent) -> list[str]:
        here = projects.project_at(self.cwd)
        roots = [(here and projects.checked_as(here, home)) or home]
        written = {os.path.dirname(path) for path in event.get("files", ())}
        for project in filter(None, map(projects.project_at, sorted(written))):
            if root := projects.checked_as(project, home):
                roots.append(root)
            elif not is_within(home, project) and self.state.is_first(f"stranger {project}"):
                self.context.append(f"lidar-harness does not check {project!r}, which is another project.")
        visited = self.state.read(f"visited {self.subagent}")
        if fresh := [root for root in dict.fromkeys(roots) if root not in visited]:
            self.state.add(f"visited {self.subagent}", *fresh)
        if event["event"] in ("prompt", "stop") or event.get("source") == "compact":
            roots += [root for root in visited if os.path.isdir(root) and projects.checked_as(root, home)]
        return [root for root in dict.fromkeys(roots) if not self.for_user or trusting_folder(root)]

    def _ask(self, root: str, event: HookEvent, heading: str) -> None:
        was_off = self.state.is_marked(f"off {root}")
        try:
            silence = _SILENCE_SECONDS_WHILE_OFF if was_off else _SILENCE_SECONDS
            told: HookAnswer = exchange(root, {**event, "op": "hook"}, timeout=silence)
            if told["context"]:
                self.context.append(heading + told["context"])
            if told["refusal"]:
                self.refusals.append(heading + told["refusal"])
            if told["warning"]:
                self.warnings.append(heading + told["warning"])
        except Exception as error:
            self._say_off(root, error)
        else:
            # Other events are answered without a check, so they do not show that checking works.
            if was_off and event["event"] in ("tools", "stop"):
                self.state.forget(f"off {root}")

    def _say_off(self, root: str, error: Exception) -> None:
        if self.state.is_first(f"off {root}"):
            from lidar_engine.core.text import one_line

            cause = one_line(str(error) or type(error).__name__, 500).rstrip(".")
            self.notices.append(
                f"lidar-harness: checking is off, so silence does not mean that the code is clean: {cause}."
            )

    def _output(self) -> dict[str, object]:
        held, told = f"held {self.subagent}", self.context + self.notices
        stopping = self.event["event"] == "stop"
        context, for_user = [], self.notices
        if self.refusals:
            self.refusals += told
        elif self.reaches_model and (self.context or not stopping):
            context = ([] if stopping else self.state.take(held)[-_HELD_ANSWERS:]) + told
        elif told:
            # The daemon counts it as told, so it waits here for an event whose answer the model reads.
            self.state.add(held, ("At the end of the last turn: " if stopping else "") + "\n".join(told))
            for_user = told if stopping else for_user
        said, refusal, shown = map("\n".join, (context, self.refusals, for_user + self.warnings))
        if refusal and self.agent.echoes_refusal and not self.subagent:
            self.state.replace("refusal", refusal.strip())
        return self.agent.render(
            self.payload, _without_brackets(said) if self.agent.escapes_brackets else said, refusal, shown
        )


def _without_brackets(text: str) -> str:
    """Or the model would get `Promise&lt;T&gt;`."""
    swapped = text.replace("<", _OPENING).replace(">", _CLOSING)
    return text if swapped == text else f"{swapped}\n({_OPENING} and {_CLOSING} stand for angle brackets.)"
