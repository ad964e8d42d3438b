"""What `harness_init` and `harness_reset` share."""

from dataclasses import replace

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, some_of
from lidar_engine.delta.session import Commands, Session
from lidar_engine.report import sentences
from lidar_engine.report.entries import take_within
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.checks.planner import Progress
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.view import Finish, SessionView
from lidar_watcher.protocol.requests import (
    Init,
    Reset,
)

_LABELS_LIMIT = 700
# A baseline takes in the quick CI checks. A slow one is run on the start only once it has failed.
QUICK_CHECKS_ONLY = Finish(is_too_early=lambda view: True)


async def open_with_commands(service: Service, request: Init | Reset, progress: Progress) -> LiveSession:
    """Refuses bad commands before anything changes."""
    commands = request.commands or None
    await service.assignments.sync()
    await service.planner.plan(request.environ, commands, progress)
    live = await service.sessions.open(request, implicit=False)
    if request.commands is not None and commands != live.session.commands:
        async with live.lock:
            is_first = isinstance(request, Init) and live.session.counted and not live.session.listed
            edited = not is_first and service.index.last_change > live.session.began
            service.sessions.keep(live, _with_commands(live.session, commands, edited))
    return live


def remarks(service: Service, view: SessionView) -> list[str]:
    pending = awaiting_first_run(view)
    later = f"The baseline waits for {some_of(pending, 8)}; a later answer gives its size."
    # Nothing is missing from a baseline while a CI check has yet to run.
    due = [each.name for each in view.conditions if each.is_for_stop and each.state in ("running", "waiting")]
    others = [condition for condition in view.conditions if condition.name not in (*pending, *due)]
    return [
        *view.assigned.problems,
        later if pending else "",
        *(sentences.trouble(others) if others or not (pending or due) else ()),
        *describe_all(view.session.news.notices),
        service.sessions.store.problem,
        *describe_all(view.assigned.notes),
    ]


def awaiting_first_run(view: SessionView) -> list[str]:
    running = (each.name for each in view.conditions if each.state == "running" and not each.is_for_stop)
    return list(filter(view.session.awaits_baseline, running))


def all_could_run(view: SessionView) -> bool:
    return not view.assigned.problems and all(condition.state != "failed" for condition in view.conditions)


def labels(view: SessionView) -> list[str]:
    every = list(dict.fromkeys(one_line(mask(each.spec.label), 200) for each in view.assigned.checkers))
    shown = take_within(every, _LABELS_LIMIT)
    return shown if len(shown) == len(every) else [*shown, f"and {len(every) - len(shown)} more"]


def _with_commands(session: Session, commands: Commands, edited: bool) -> Session:
    # Leaving a checker out must not forgive what it has found, nor, after a first init, what it would find.
    if session.beyond_baseline() or edited:
        earlier = dict.fromkeys((session.commands, *session.earlier_commands))
        return replace(
            session, commands=commands, earlier_commands=tuple(c for c in earlier if c != commands)
        )
    return replace(session, commands=commands, earlier_commands=(), tracks={})
