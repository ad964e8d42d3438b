"""The stop: when it is refused, and what the user is warned of when it is not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lidar_engine.checking.trust import Condition
from lidar_engine.core.notices import NeedsInstall
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import MAIN_READER, Session
from lidar_engine.delta.tracks import Tracked, ids_of, reading_order
from lidar_engine.report import hook_text
from lidar_engine.report.notices import describe
from lidar_engine.report.sentences import in_state, names_of
from lidar_engine.source.tree import is_installed
from lidar_watcher.daemon.handlers.hook import tests
from lidar_watcher.daemon.handlers.hook.call import HookCall
from lidar_watcher.daemon.handlers.hook.draft import Draft
from lidar_watcher.daemon.sessions.turns import after_stop, still_running
from lidar_watcher.daemon.sessions.view import Finish, SessionView

_REFUSALS_KEPT = 20


@dataclass(frozen=True, slots=True)
class _Refusal:
    text: str
    # The agent's own turn with this refusal on record, so that it is never repeated.
    turn: Turn
    errors: Sequence[Tracked] = ()


async def on_stop(call: HookCall, turn_before: Turn) -> None:
    """Only exact results count here, and early errors are not told."""
    was_only_a_question = (
        turn_before.simple and call.index.last_change <= turn_before.began and not turn_before.subagents
    )
    seconds = 0 if was_only_a_question else call.config.wait
    finish = None
    if _ends_work(call):
        finish = Finish(partial(_is_refused_anyway, call), waits_for_slow_checks=True, is_thorough=True)

    async with call.sessions.consult(call.live, seconds, call.channel.progress, finish) as view:
        draft = Draft(call, view)
        # What a stop tells sends the agent back to work, so it leaves out what others are working on.
        at_work = _others_at_work(call, draft.turn)
        is_theirs = call.ownership_test(draft.turn, at_work)
        draft.pick_errors(lambda error: not is_theirs(error))
        _Judge(call, view, draft.session).write_into(draft)

        if draft.lists_something or not at_work:
            conditions = view.conditions if finish else view.warm_conditions
            is_silent = not was_only_a_question and not draft.refusal and not draft.warning
            await draft.add_remarks(conditions, must_not_seem_clean=is_silent)
        draft.write_context("new", at_work)

        has_last_word = call.reader == MAIN_READER and not at_work
        if has_last_word and not was_only_a_question:
            await _run_tests_if_clean(call, draft)
        if has_last_word and finish and not draft.refusal:
            _warn_of_unknown_checks(view, draft)
        if not draft.refusal:
            draft.turn = after_stop(draft.turn, call.request, call.index.now())
        await draft.deliver(counts_as_answer=seconds > 0)


class _Judge:
    """Decides whether a stop is refused. An agent is refused only once for each reason."""

    def __init__(self, call: HookCall, view: SessionView, session: Session) -> None:
        self._call = call
        self._view = view
        self._session = session
        self._own_turn = session.turn.of(call.reader)
        # A parent also answers for what its finished sub-agents have left.
        self._turns = [self._own_turn]
        if call.reader == MAIN_READER:
            running = still_running(session.turn, call.request)
            for name, subagent in session.turn.subagents.items():
                if name not in running:
                    self._turns.append(subagent)
        self._is_own = call.ownership_test(session.turn, self._turns)

    def refusal(self, is_outdated: Callable[[Tracked], bool]) -> _Refusal | None:
        if not self._call.request.can_refuse:
            return None
        return self._to_install() or self._for_errors(is_outdated) or self._for_flood() or self._to_wait()

    def write_into(self, draft: Draft) -> None:
        if refusal := self.refusal(draft.is_outdated):
            draft.refuse(refusal.text, refusal.errors)
            draft.turn = draft.turn.with_turn_of(self._call.reader, refusal.turn)
        elif behind := self._behind_on_own_edits():
            draft.add_warning(hook_text.left_unchecked(behind))

    def _to_install(self) -> _Refusal | None:
        mention = Mention(Topic.INSTALL_REFUSAL)
        if mention in self._own_turn.said_in_session:
            return None
        for warning in self._view.assigned.warnings:
            if isinstance(warning, NeedsInstall) and _ends_work(self._call):
                text = hook_text.refusal_to_install(warning, self._view.conditions)
                return _Refusal(text, self._own_turn.with_said_in_session(mention))
        return None

    def _for_errors(self, is_outdated: Callable[[Tracked], bool]) -> _Refusal | None:
        # An error of a checker that is behind may be fixed already.
        caught_up = set(names_of(in_state(self._view.conditions, "ok", "partial")))
        errors = []
        for error in self._session.open_errors(self._call.config.fail_on):
            if error.checker in caught_up and self._is_own(error) and not is_outdated(error):
                errors.append(error)
        ids = tuple(sorted(ids_of(errors)))
        if not errors or ids in self._own_turn.refused:
            return None
        fixes = self._call.sessions.fix_commands(errors, self._view)
        turn = replace(self._own_turn, refused=(*self._own_turn.refused, ids)[-_REFUSALS_KEPT:])
        return _Refusal(hook_text.refusal(sorted(errors, key=reading_order), fixes), turn, errors)

    def _for_flood(self) -> _Refusal | None:
        """An auto-reset has accepted errors that came from this turn's own edit of a config or a manifest."""
        mention = Mention(Topic.FLOOD_REFUSAL)
        if mention in self._own_turn.said_in_turn:
            return None
        errors = []
        for track in self._session.tracks.values():
            for error in track.errors():
                if self._was_forgiven_in_flood(error) and self._is_own(error):
                    errors.append(error)
        if not errors:
            return None
        errors.sort(key=reading_order)
        return _Refusal(
            hook_text.refusal_for_flood(errors), self._own_turn.with_said_in_turn(mention), errors
        )

    def _was_forgiven_in_flood(self, error: Tracked) -> bool:
        if error.origin != "environment" or error.standing != "baseline":
            return False
        is_since_reset = any(time > self._session.began for _, time in error.cause)
        return is_since_reset and error.diagnostic.severity == "error"

    def _to_wait(self) -> _Refusal | None:
        mention = Mention(Topic.WAIT_REFUSAL)
        awaited = names_of(in_state(self._behind_on_own_edits(), "running", "waiting"))
        if not awaited or mention in self._own_turn.said_in_turn:
            return None
        return _Refusal(hook_text.refusal_to_wait(awaited), self._own_turn.with_said_in_turn(mention))

    def _behind_on_own_edits(self) -> list[Condition]:
        # What a shell command wrote is not on record, so it counts for every checker.
        used_shell = False
        named: list[str] = []
        for turn in self._turns:
            used_shell |= turn.has_used_shell
            named += turn.named
        behind = []
        for checker, condition in self._view.checkers():
            if condition.finished or (condition.is_for_stop and not _ends_work(self._call)):
                continue
            if used_shell or any(map(checker.inputs.depends_on, named)):
                behind.append(condition)
        return behind


def _is_refused_anyway(call: HookCall, view: SessionView) -> bool:
    """Whether the stop will be refused for what the warm checkers have found."""
    refusal = _Judge(call, view, view.session).refusal(call.sessions.outdated_test(view))
    return refusal is not None and view.is_any_from_warm_checker(refusal.errors)


def _others_at_work(call: HookCall, whole: Turn) -> list[Turn]:
    if call.reader == MAIN_READER:
        return list(still_running(whole, call.request).values())
    return call.other_subagents_at_work(whole)


def _ends_work(call: HookCall) -> bool:
    """Whether this is a stop after an edit, at which the CI checks have the last word."""
    whole = call.live.session.turn
    if call.reader == MAIN_READER and still_running(whole, call.request):
        return False  # the agent only pauses for its sub-agents
    turn, index = whole.of(call.reader), call.index
    if any(map(is_installed, turn.named)):
        return True  # the index does not list installed files
    if index.last_change <= turn.began:
        return False
    # The index's first scan counts as a change, and it may have come after the turn began.
    return index.last_change > index.scanned_at or turn.has_worked or bool(index.touched_after(turn.began))


async def _run_tests_if_clean(call: HookCall, draft: Draft) -> None:
    if draft.refusal or draft.warning:
        return
    is_own = call.ownership_test(draft.turn, draft.turn.with_subagents())
    if any(map(is_own, draft.session.open_errors("error"))):
        return  # the tests would only fail for these errors too
    news = await tests.at_stop(
        call.service, call.live, draft.turn, call.request.can_refuse, call.channel.progress
    )
    draft.refuse(news.refusal)
    draft.add_warning(news.warning)
    draft.add_context(news.context)


def _warn_of_unknown_checks(view: SessionView, draft: Draft) -> None:
    """Tells the user of checks that are not run or failed at the start, once and after each change."""
    lines = {}
    if names := sorted({check.name.partition("#")[0] for check in view.not_run}):
        lines[Mention(Topic.NOT_RUN_WARNING, ", ".join(names))] = hook_text.not_run(names)
    for notice in view.failed_at_start:
        lines[Mention(Topic.FAILED_AT_START_WARNING, notice.checker)] = f"lidar-harness: {describe(notice)}"

    for mention, line in lines.items():
        if mention not in draft.turn.said_in_session:
            draft.add_warning(line)
    past = []
    for mention in draft.turn.said_in_session:
        if mention.topic in (Topic.NOT_RUN_WARNING, Topic.FAILED_AT_START_WARNING) and mention not in lines:
            past.append(mention)
    draft.turn = draft.turn.without_said(*past).with_said_in_session(*lines)
