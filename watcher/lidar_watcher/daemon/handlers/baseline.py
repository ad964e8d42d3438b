"""What `harness_init` and `harness_reset` share."""

from dataclasses import replace

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, some_of
from lidar_engine.delta.session import Commands, Session
from lidar_engine.report import sentences
from lidar_engine.report.entries import take_or_count
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.checks.planner import Progress
from lidar_watcher.daemon.handlers.context import Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.view import Finish, SessionView
from lidar_watcher.protocol.requests import Init, Reset

_LABELS_LIMIT = 700
# A baseline takes in the quick CI checks. A slow check is run on the start only once it has failed.
QUICK_CHECKS_ONLY = Finish(is_too_early=lambda view: True)


async def open_with_commands(service: Service, request: Init | Reset, progress: Progress) -> LiveSession:
    """Opens the session and gives it the request's commands. Bad commands are refused before any change."""
    commands = request.commands or None
    await service.assignments.sync()
    await service.planner.plan(request.environ, commands, progress)
    live = await service.sessions.open(request, implicit=False)
    if request.commands is not None and commands != live.session.commands:
        async with live.lock:
            session = live.session
            is_first = isinstance(request, Init) and session.baseline_counted and not session.baseline_listed
            was_edited = not is_first and service.index.last_change > session.began
            service.sessions.keep(live, _with_commands(session, commands, was_edited))
    return live


def remarks(service: Service, view: SessionView) -> list[str]:
    pending = awaiting_first_run(view)
    said = list(view.assigned.problems)
    if pending:
        said.append(f"The baseline waits for {some_of(pending, 8)}; a later answer gives its size.")
    others = []
    for condition in view.conditions:
        # Nothing is missing from a baseline while a CI check has yet to run.
        is_due_check = condition.is_for_stop and condition.state in ("running", "waiting")
        if not is_due_check and condition.name not in pending:
            others.append(condition)
    if others or not view.conditions:
        said += sentences.trouble(others)
    said += describe_all(view.session.news.notices)
    said.append(service.sessions.store.problem)
    return said + describe_all(view.assigned.notes)


def awaiting_first_run(view: SessionView) -> list[str]:
    running = sentences.names_of(sentences.in_state(view.warm_conditions, "running"))
    return list(filter(view.session.awaits_baseline, running))


def all_could_run(view: SessionView) -> bool:
    return not view.assigned.problems and not sentences.in_state(view.conditions, "failed")


def labels(view: SessionView) -> list[str]:
    """Returns the checkers' commands, as a person would type them."""
    distinct = []
    for spec in view.assigned.specs.values():
        label = one_line(mask(spec.label), 200)
        if label not in distinct:
            distinct.append(label)
    return take_or_count(distinct, _LABELS_LIMIT)


def _with_commands(session: Session, commands: Commands, was_edited: bool) -> Session:
    if not session.beyond_baseline() and not was_edited:
        return replace(session, commands=commands, earlier_commands=(), tracks={})
    # Leaving a checker out must not forgive what it has found, nor, after a first init, what it would find.
    earlier = dict.fromkeys((session.commands, *session.earlier_commands))
    earlier.pop(commands, None)
    return replace(session, commands=commands, earlier_commands=tuple(earlier))
