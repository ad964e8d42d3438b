"""What a hook's event changes in the record of an agent's doings."""

from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.classify import classify
from lidar_engine.delta.ownership import Turn
from lidar_watcher.protocol.requests import Hook

_REMEMBERED_CALLS, _REMEMBERED_SUBAGENTS = 200, 50


def after_event(turn: Turn, request: Hook, named: Sequence[str], now: int, last_change: int) -> Turn:
    """`named` are the files that its tool calls wrote."""
    event, reader = request.event, request.agent
    if event == "prompt":
        return turn.next(now, simple=classify(request.prompt) == "simple")
    if event == "start" and request.source == "compact":
        turn = replace(turn, said=frozenset())
    elif event == "start" and reader and reader not in turn.subagents:
        turn = turn.with_turn_of(reader, Turn(now, last_event=now))
    own = turn.of(reader)
    started = own.shell_started.get(reader)
    if request.background and not own.background and (started or request.shell):
        own = replace(own, background=started or own.last_event)
    if event == "shell":
        # Of several calls at once, the first opens the window.
        own = replace(own, shell_started={reader: started or now})
    elif event == "tools":
        own = replace(own, named={**own.named, **dict.fromkeys(named, now)})
    if event == "tools" and request.shell and last_change > (since := started or own.last_event):
        own = replace(own, shell_calls=(*own.shell_calls, (since, now))[-_REMEMBERED_CALLS:])
    if event == "stop" or (event == "tools" and request.shell):
        own = replace(own, shell_started={reader: now} if request.awaits_shell else {})
    turn = turn.with_turn_of(reader, replace(own, last_event=now, has_stopped=False))
    return replace(turn, last_event=now, subagents=dict([*turn.subagents.items()][-_REMEMBERED_SUBAGENTS:]))


def shell_call_start(turn: Turn, request: Hook) -> int | None:
    """Since when a shell command of this event's agent may have been running, up to the event."""
    own = turn.of(request.agent)
    started = own.shell_started.get(request.agent)
    if request.event == "tools" and request.shell:
        return own.background or started or own.last_event
    return own.background or (started if request.event == "stop" else None)


def after_stop(turn: Turn, request: Hook, now: int) -> Turn:
    """One that was let go."""
    if reader := request.agent:
        own = turn.of(reader)
        window = [(own.background, now)] if own.background else []
        ended = replace(own, has_stopped=True, background=0, shell_calls=(*own.shell_calls, *window))
        return turn.with_turn_of(reader, ended)
    background = now if request.background and turn.background else 0
    return replace(turn.next(now), background=background, subagents=still_running(turn, request))


def still_running(turn: Turn, stop: Hook) -> dict[str, Turn]:
    """The sub-agents that go on while their parent pauses."""
    return {name: each for name, each in turn.subagents.items() if stop.subagents and not each.has_stopped}
