"""What an agent's hooks are told. Each event has a function here, and the stop has a module of its own."""

import math
import time
from functools import partial

from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import MAIN_READER
from lidar_engine.delta.tracks import Tracked
from lidar_engine.report import hook_text
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.handlers.hook import tests
from lidar_watcher.daemon.handlers.hook.call import HookCall
from lidar_watcher.daemon.handlers.hook.draft import Draft
from lidar_watcher.daemon.handlers.hook.findings import review_if_due
from lidar_watcher.daemon.handlers.hook.stop import on_stop
from lidar_watcher.daemon.sessions.view import SessionView
from lidar_watcher.protocol.answers import HookAnswer
from lidar_watcher.protocol.requests import Hook


async def handle(service: Service, request: Hook, channel: Channel) -> None:
    # A session first seen after its edits has no baseline from before them.
    live = await service.sessions.open(request, implicit=request.event in ("tools", "stop"))
    call = HookCall(service, request, channel, live)
    turn_before = await call.record_event()
    match request.event:
        case "start" if request.source == "compact":
            await _on_compaction(call, turn_before)
        case "start" | "shell":
            await _warm_up(call)
        case "prompt":
            await _on_prompt(call)
        case "tools":
            await _on_tools(call, turn_before)
        case "stop":
            await on_stop(call, turn_before)


async def _warm_up(call: HookCall) -> None:
    await call.sessions.warm_up(call.live, call.channel.progress)
    await call.channel.reply(HookAnswer(context="", refusal="", warning=""))


async def _on_compaction(call: HookCall, turn_before: Turn) -> None:
    """Lists all open errors again."""
    wrote = call.has_written(turn_before)
    seconds = call.config.hook_wait if wrote else 0
    async with call.sessions.consult(call.live, seconds, call.channel.progress) as view:
        draft = Draft(call, view)
        draft.pick_errors(lambda error: True, early=view.preview.errors)
        await draft.add_remarks(view.warm_conditions, must_not_seem_clean=wrote)
        draft.write_context("open", call.other_subagents_at_work(view.session.turn))
        await draft.deliver(counts_as_answer=seconds > 0)


async def _on_prompt(call: HookCall) -> None:
    """Tells what is known, and never waits."""
    call.live.tasked_at = math.inf if call.live.session.turn.simple else time.monotonic()
    await tests.note_prompt(call.service, call.live)
    async with call.sessions.consult(call.live, 0, call.channel.progress) as view:
        draft = Draft(call, view)
        draft.pick_errors(partial(_is_urgent, view), early=view.preview.errors)
        await draft.add_remarks(view.warm_conditions, must_not_seem_clean=False)
        draft.write_context("new", call.other_subagents_at_work(view.session.turn))
        await _add_late_test_failures(call, draft)
        await draft.deliver(counts_as_answer=False)


async def _on_tools(call: HookCall, turn_before: Turn) -> None:
    """After a write, waits for the checkers or for their first new errors."""
    wrote = call.has_written(turn_before)
    seconds = 0.0
    early_news = None
    if wrote:
        seconds = call.config.hook_wait
        early_news = partial(_early_news, call)
    async with call.sessions.consult(
        call.live, seconds, call.channel.progress, early_news=early_news
    ) as view:
        draft = Draft(call, view)
        draft.pick_errors(partial(_is_due_after_tools, view), early=view.preview.errors)
        draft.session, draft.findings = await review_if_due(call, view, draft.session, wrote=wrote)
        await draft.add_remarks(view.warm_conditions, must_not_seem_clean=wrote)
        draft.write_context("new", call.other_subagents_at_work(view.session.turn))
        await _add_late_test_failures(call, draft)
        await draft.deliver(counts_as_answer=seconds > 0)


async def _add_late_test_failures(call: HookCall, draft: Draft) -> None:
    if call.reader == MAIN_READER:
        draft.add_context(await tests.after_a_long_run(call.service, call.live))


def _early_news(call: HookCall, view: SessionView) -> set[str]:
    """Returns the checkers that have a new early error, if the hook has an error to tell."""

    def is_news(error: Tracked) -> bool:
        is_untold = call.reader not in error.told and call.config.is_told(error.diagnostic)
        return is_untold and _is_due_after_tools(view, error)

    checkers = set()
    for early in view.preview.errors:
        if is_news(early.error):
            checkers.add(early.error.checker)
    if checkers or any(map(is_news, view.session.beyond_baseline())):
        for early in view.preview.duplicates:
            if is_news(early.error):
                checkers.add(early.error.checker)
    return checkers


def _is_urgent(view: SessionView, error: Tracked) -> bool:
    """Whether an error is worth telling before the stop."""
    spec = view.assigned.specs.get(error.checker)
    return not hook_text.can_wait(error.diagnostic, is_guess=spec is not None and spec.origin.is_guess)


def _is_due_after_tools(view: SessionView, error: Tracked) -> bool:
    spec = view.assigned.specs.get(error.checker)
    if spec is not None and spec.when == "stop":
        return False  # the work may be half done
    return _is_urgent(view, error)
