"""What each hook event changes in the record of an agent's doings."""

from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.classify import classify
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_watcher.daemon.sessions.failures import without_causes_told
from lidar_watcher.protocol.requests import Hook

_REMEMBERED_CALLS = 200
_REMEMBERED_SUBAGENTS = 50


def after_event(turn: Turn, request: Hook, named: Sequence[str], now: int, last_change: int) -> Turn:
    """Returns the session's turn with the event on record. `named` are the files that were written."""
    reader = request.agent
    if request.event == "prompt":
        return turn.next(now, simple=classify(request.prompt) == "simple")
    if request.event == "start":
        turn = _after_start(turn, request, now)

    own = turn.of(reader)
    shell_started = own.shell_started.get(reader)
    if request.background and not own.background and (shell_started or request.shell):
        own = replace(own, background=shell_started or own.last_event)
    if request.event == "shell":
        # Of several calls at once, the first opens the window.
        own = replace(own, shell_started={reader: shell_started or now})
    elif request.event == "tools":
        own = _after_tools(own, request, named, now, last_change)
    elif request.event == "stop":
        own = _after_shell_call(own, request, now)

    turn = turn.with_turn_of(reader, replace(own, last_event=now, has_stopped=False))
    latest_subagents = list(turn.subagents.items())[-_REMEMBERED_SUBAGENTS:]
    return replace(turn, last_event=now, subagents=dict(latest_subagents))


def shell_call_start(turn: Turn, request: Hook) -> int | None:
    """Returns since when a shell command of the event's agent may have been running, up to the event."""
    own = turn.of(request.agent)
    if own.background:
        return own.background
    started = own.shell_started.get(request.agent)
    if request.event == "tools" and request.shell:
        return started or own.last_event
    if request.event == "stop":
        return started
    return None


def after_stop(turn: Turn, request: Hook, now: int) -> Turn:
    """Returns the session's turn after a stop that was not refused."""
    if request.agent:
        own = turn.of(request.agent)
        if own.background:
            own = replace(own, background=0, shell_calls=(*own.shell_calls, (own.background, now)))
        return turn.with_turn_of(request.agent, replace(own, has_stopped=True))

    # No prompt has come, so what was said still counts, but the next stop may be refused to wait again.
    said = turn.said_in_turn - {Mention(Topic.WAIT_REFUSAL)}
    following = replace(turn.next(now), said_in_turn=said, subagents=still_running(turn, request))
    if request.background and turn.background:
        return replace(following, background=now)
    return following


def still_running(turn: Turn, stop: Hook) -> dict[str, Turn]:
    """Returns the sub-agents that go on while their parent pauses."""
    running = {}
    if stop.subagents:
        for name, subagent in turn.subagents.items():
            if not subagent.has_stopped:
                running[name] = subagent
    return running


def _after_start(turn: Turn, request: Hook, now: int) -> Turn:
    if request.source == "compact":
        return without_causes_told(replace(turn, said_in_turn=frozenset()), request.agent)
    if request.agent and request.agent not in turn.subagents:
        return turn.with_turn_of(request.agent, Turn(now, last_event=now))
    return turn


def _after_tools(own: Turn, request: Hook, named: Sequence[str], now: int, last_change: int) -> Turn:
    own = replace(own, named={**own.named, **dict.fromkeys(named, now)})
    if not request.shell:
        return own
    since = own.shell_started.get(request.agent) or own.last_event
    if last_change > since:
        own = replace(own, shell_calls=(*own.shell_calls, (since, now))[-_REMEMBERED_CALLS:])
    return _after_shell_call(own, request, now)


def _after_shell_call(own: Turn, request: Hook, now: int) -> Turn:
    """Closes the shell call's window, and opens the next if another call has yet to return."""
    if request.awaits_shell:
        return replace(own, shell_started={request.agent: now})
    return replace(own, shell_started={})
