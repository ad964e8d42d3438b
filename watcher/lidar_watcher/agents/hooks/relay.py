"""Takes one event to the daemons that it concerns, and brings their answer back."""

from __future__ import annotations

import json
import os

from lidar_engine.core.places import find_root
from lidar_watcher.agents.hooks import dialects, gemini, projects
from lidar_watcher.agents.hooks.identity import announce_call
from lidar_watcher.agents.hooks.notes import Notes
from lidar_watcher.agents.hooks.tool_calls import is_ours
from lidar_watcher.client import ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lidar_watcher.protocol.answers import HookAnswer, HookEvent

# A daemon that waits says so every second, so a longer silence means that it hangs.
_SILENCE_SECONDS = 10
_SILENCE_SECONDS_WHILE_OFF = 2
_HELD_ANSWERS = 2  # clients cut context at 10,000 characters
_LAUNCH_FOLDER = {"claude": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}


def answer(client: str, data: bytes) -> str:
    """The hook's output; "" for silence."""
    payload = _parse(data)
    session = payload["session_id"]
    if client == "gemini":
        if gemini.repeats_refusal(payload):
            return ""
        payload = gemini.with_agent(payload)
    tool = dialects.text_field(payload, "tool_name")
    if payload["hook_event_name"] in dialects.BEFORE_TOOL and is_ours(tool):
        call_id, agent = (dialects.text_field(payload, key) for key in ("tool_use_id", "agent_id"))
        announce_call(call_id, session, agent)
        return ""
    cwd = os.path.abspath(dialects.text_field(payload, "cwd"))
    event = dialects.event_of(client, payload, cwd)
    if event is None:
        return ""
    output = _Relay(client, payload, event, cwd).run()
    if client == "gemini" and "reason" in output:
        gemini.note_refusal(session, output["reason"])
    return json.dumps(output) if output else ""


def _parse(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"))
    except ValueError as error:
        raise ValueError(f"the event on stdin is not JSON ({error})") from None
    for key in ("hook_event_name", "session_id"):
        if not isinstance(payload, dict) or not dialects.text_field(payload, key):
            raise ValueError(f"the event on stdin has no {key}")
    return dict(payload)


class _Relay:
    def __init__(self, client: str, payload: dict[str, Any], event: HookEvent, cwd: str) -> None:
        self.client, self.payload, self.event, self.cwd = client, payload, event, cwd
        self.notes = Notes(event["session"])
        self.agent = event.get("agent", "")
        self.reaches_model = dialects.reaches_model(client, payload, event)
        self.context: list[str] = []
        self.refusals: list[str] = []
        self.notices: list[
            str
        ] = []  # about us and not the code: for the user too, and never a cause to go on

    def run(self) -> dict[str, Any]:
        events = self._events()
        try:
            home = self._home()
            questions = [(root, event) for event in events for root in self._roots(home, event)]
        except Exception as error:
            self._say_off("", error)
        else:
            for root, event in questions:
                self._ask(root, event, "" if root == home else f"In {root}: ")
        if self.event.get("source") == "startup" and not self.agent:
            self.notes.prune_others()
        return self._output()

    def _events(self) -> list[HookEvent]:
        """A compaction whose answer the model would not read is asked about later, so that it is fresh."""
        compacted = f"compacted {self.agent}"
        if self.event.get("source") == "compact" and not self.reaches_model:
            self.notes.add(compacted, "yes")
            return []
        if self.event["event"] in ("prompt", "tools") and self.notes.take(compacted):
            earlier = dialects.new_event(self.client, self.payload)
            earlier["source"] = "compact"
            return [earlier, self.event]
        return [self.event]

    def _home(self) -> str:
        """The project that the user started the client in; the agent's own folder may have moved since."""
        if launched_in := os.environ.get(_LAUNCH_FOLDER.get(self.client, "")):
            return find_root(launched_in)
        homes = self.notes.read("homes")
        if (here := projects.project_at(self.cwd)) in homes:
            return here
        launching = self.event.get("source") in ("startup", "resume") and not self.agent
        if homes and not launching:
            return homes[-1]
        home = find_root(self.cwd)
        self.notes.add("homes", home)
        return home

    def _roots(self, home: str, event: HookEvent) -> list[str]:
        here = projects.project_at(self.cwd)
        roots = [(here and projects.checked_as(here, home)) or home]
        written = {os.path.dirname(path) for path in event.get("files", ())}
        for project in filter(None, map(projects.project_at, sorted(written))):
            if root := projects.checked_as(project, home):
                roots.append(root)
            elif not home.startswith(project + os.sep) and self.notes.is_first(f"stranger {project}"):
                self.context.append(f"lidar-harness does not check {project!r}, which is another project.")
        visited = self.notes.read(f"visited {self.agent}")
        if fresh := [root for root in dict.fromkeys(roots) if root not in visited]:
            self.notes.add(f"visited {self.agent}", *fresh)
        if event["event"] in ("prompt", "stop") or event.get("source") == "compact":
            roots += [root for root in visited if os.path.isdir(root) and projects.checked_as(root, home)]
        return list(dict.fromkeys(roots))

    def _ask(self, root: str, event: HookEvent, heading: str) -> None:
        was_off = self.notes.is_marked(f"off {root}")
        try:
            silence = _SILENCE_SECONDS_WHILE_OFF if was_off else _SILENCE_SECONDS
            told: HookAnswer = ask(root, "hook", event, timeout=silence)
            if told["context"]:
                self.context.append(heading + told["context"])
            if told["refusal"]:
                self.refusals.append(heading + told["refusal"])
        except Exception as error:
            self._say_off(root, error)
        else:
            # Other events are answered without a check, so they do not show that checking works.
            if was_off and event["event"] in ("tools", "stop"):
                self.notes.forget(f"off {root}")

    def _say_off(self, root: str, error: Exception) -> None:
        if self.notes.is_first(f"off {root}"):
            from lidar_engine.core.text import one_line

            cause = one_line(str(error) or type(error).__name__, 500).rstrip(".")
            self.notices.append(
                f"lidar-harness: checking is off, so silence does not mean that the code is clean: {cause}."
            )

    def _output(self) -> dict[str, Any]:
        held = f"held {self.agent}"
        stopping = self.event["event"] == "stop"
        for_user = self.notices
        if self.refusals:
            output = {"decision": "block", "reason": "\n".join(self.refusals + self.context + self.notices)}
        elif self.reaches_model and (self.context or not stopping):
            earlier = [] if stopping else self.notes.take(held)[-_HELD_ANSWERS:]
            context = "\n".join(earlier + self.context + self.notices)
            output = dialects.with_context(self.payload, context) if context else {}
        else:
            # The daemon counts it as told, so it waits here for an event whose answer the model reads.
            output = {}
            if context := "\n".join(self.context + self.notices):
                self.notes.add(held, f"At the end of the last turn: {context}" if stopping else context)
            if stopping:
                for_user = self.context + self.notices
        return output | ({"systemMessage": "\n".join(for_user)} if for_user else {})
