"""Takes one event to the daemons that it concerns, and brings their answer back."""

from __future__ import annotations

import json
import os

from lidar_engine.core.paths import is_within
from lidar_engine.core.places import find_root
from lidar_watcher.agents import SERVER_NAME, Agent, Payload
from lidar_watcher.agents.hooks import projects
from lidar_watcher.agents.hooks.events import event_of, new_event
from lidar_watcher.agents.hooks.state import HookState
from lidar_watcher.client import exchange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lidar_watcher.protocol.answers import HookAnswer, HookEvent

# A daemon that waits says so every second, so a longer silence means that it hangs.
_SILENCE_SECONDS = 10
_SILENCE_SECONDS_WHILE_OFF = 2
_HELD_ANSWERS = 2  # clients cut context at 10,000 characters


def answer(agent: Agent, data: bytes) -> str:
    """The hook's output; "" for silence."""
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except ValueError as error:
        raise ValueError(f"the event on stdin is not JSON ({error})") from None
    payload = agent.normalize(Payload(fields if isinstance(fields, dict) else {}))
    if payload is None:
        return ""
    for key in ("hook_event_name", "session_id"):
        if not payload.text(key):
            raise ValueError(f"the event on stdin has no {key}")
    # Each client spells an MCP tool's name in its own way, but all put the server's name first.
    is_ours = SERVER_NAME in payload.text("tool_name").replace("_", "-")
    if is_ours and agent.events.get(payload.text("hook_event_name")) == "shell":
        from lidar_watcher.agents.hooks.identity import announce_call

        announce_call(payload.text("tool_use_id"), payload.text("session_id"), payload.text("agent_id"))
        return ""
    cwd = os.path.abspath(payload.text("cwd"))
    event = event_of(agent, payload, cwd)
    output = event and _Relay(agent, payload, event, cwd).run()
    return json.dumps(output) if output else ""


class _Relay:
    def __init__(self, agent: Agent, payload: Payload, event: HookEvent, cwd: str) -> None:
        self.agent, self.payload, self.event, self.cwd = agent, payload, event, cwd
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
            home = self._home()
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

    def _home(self) -> str:
        """The project that the user started the client in; the agent's own folder may have moved since."""
        if launched_in := os.environ.get(self.agent.project_variable):
            return find_root(launched_in)
        homes = self.state.read("homes")
        if (here := projects.project_at(self.cwd)) in homes:
            return here
        launching = self.event.get("source") in ("startup", "resume") and not self.subagent
        if homes and not launching:
            return homes[-1]
        home = find_root(self.cwd)
        self.state.add("homes", home)
        return home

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
        return list(dict.fromkeys(roots))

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
        return self.agent.render(
            self.payload, *map("\n".join, (context, self.refusals, for_user + self.warnings))
        )
