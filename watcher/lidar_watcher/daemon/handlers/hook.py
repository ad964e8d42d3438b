"""What an agent's hooks are told, and when its stop is refused."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from lidar_engine.checking.trust import Condition, has_checker
from lidar_engine.core.masking import mask
from lidar_engine.core.notices import NeedsInstall
from lidar_engine.core.paths import relative_within
from lidar_engine.core.text import one_line
from lidar_engine.delta.ownership import Turn, is_own
from lidar_engine.delta.session import MAIN_READER, Session, Tracked, reading_order
from lidar_engine.delta.telling import end_round, forget_telling, tell, tell_withdrawn
from lidar_engine.report import hook_text, sentences
from lidar_engine.report.entries import take_within
from lidar_engine.report.notices import describe
from lidar_engine.source.tree import is_installed
from lidar_watcher.daemon.handlers import hook_tests
from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.daemon.sessions.live import LiveSession
from lidar_watcher.daemon.sessions.turns import after_event, after_stop, shell_call_start, still_running
from lidar_watcher.daemon.sessions.view import Finish, SessionView
from lidar_watcher.protocol.answers import HookAnswer
from lidar_watcher.protocol.requests import Hook

_SILENCE: HookAnswer = {"context": "", "refusal": "", "warning": ""}
_REVIEW_OVERDUE = "a review did not finish in time"
_FLOODED = "refused for a flood"
_WAITED = "a stop was refused to wait"
_SENT_TO_INSTALL = "a stop was refused for an install"
_TO_THE_USER = "to the user: "
_FINDINGS_LIMIT = 1200


async def handle(service: Service, request: Hook, channel: Channel) -> None:
    # A session first seen after its edits has no baseline from before them.
    live = await service.sessions.open(request, implicit=request.event in ("tools", "stop"))
    await _HookCall(service, request, channel, live).run()


class _HookCall:
    def __init__(self, service: Service, request: Hook, channel: Channel, live: LiveSession) -> None:
        self._service, self._request, self._channel, self._live = service, request, channel, live
        self._sessions, self._index, self._reader = service.sessions, service.index, request.agent
        paths = (os.path.normpath(os.path.join(self._index.root, path)) for path in request.files)
        self._named = [relative_within(path, self._index.root) or path for path in paths]

    async def run(self) -> None:
        request, live, config, event = self._request, self._live, self._service.config, self._request.event
        async with live.lock:
            session, index = live.session, self._index
            before = session.turn
            if event == "start" and request.source == "compact":
                session = forget_telling(session, self._reader)
            turn = after_event(before, request, self._named, index.now(), index.last_change)
            if since := shell_call_start(before, request):
                self._sessions.work_log.note_shell_call(live.id, since, turn.last_event)
            self._sessions.keep(live, replace(session, turn=turn))
        if event == "prompt":
            live.tasked_at = math.inf if turn.simple else time.monotonic()
            await hook_tests.note_prompt(self._service, live)
        idle_question = before.simple and self._index.last_change <= before.began and not before.subagents
        if event == "shell" or (event == "start" and request.source != "compact"):
            await self._sessions.warm_up(live, self._channel.progress)
            await self._channel.reply(_SILENCE)
        elif event == "stop":
            await self._answer(0 if idle_question else config.wait, expected=not idle_question)
        else:
            # Another event may have come between a write and the event that names it.
            own = before.of(self._reader)
            since = min([own.last_event, *(own.named.get(path, own.began) for path in self._named)])
            # A session that this event began can't tell the call's writes from older ones.
            began_late = before.last_event == live.session.began and bool(self._named or request.shell)
            wrote = began_late or self._index.last_change > since
            expected = wrote and event != "prompt"
            await self._answer(config.hook_wait if expected else 0, expected=expected)

    async def _answer(self, seconds: float, *, expected: bool) -> None:
        """`expected`: after a write and at a stop, silence would pass for a clean result."""
        event = self._request.event
        finish = None
        if self._ends_work():
            finish = Finish(self._has_other_work, waits_for_slow_checks=True, is_thorough=True)
        early_news = self._early_news if event == "tools" and seconds > 0 else None
        async with self._sessions.consult(
            self._live, seconds, self._channel.progress, finish, early_news
        ) as view:
            is_due, is_outdated = _due_at(event, view), self._sessions.outdated_test(view)
            # Other events say nothing of the CI checks that are due.
            conditions = [each for each in view.conditions if finish or not each.is_for_stop]
            threshold, turn = self._service.config.auto_reset_threshold, view.session.turn
            # What a stop tells sends the agent back to work, so it leaves out what others are working on.
            at_work = [
                each for name, each in turn.subagents.items() if name != self._reader and not each.has_stopped
            ]
            if event == "stop" and self._reader == MAIN_READER:
                at_work = [*still_running(turn, self._request).values()]
            is_theirs = self._ownership(turn, at_work)
            is_pause = event == "stop" and bool(at_work)

            def is_wanted(error: Tracked) -> bool:
                is_told = self._service.config.is_told(error.diagnostic) and is_due(error)
                return is_told and not is_outdated(error) and not (is_pause and is_theirs(error))

            early = () if event == "stop" else view.preview.errors
            told = tell(view.session, threshold, self._reader, is_wanted, early)
            session, answer = told.session, _SILENCE.copy()
            is_last_word = event == "stop" and self._reader == MAIN_READER and not is_pause
            refused: Sequence[Tracked] = ()
            if event == "stop":
                session, refused = self._judge_stop(view, session, is_outdated, answer)
            # Errors that stood before any baseline could be taken are nothing for a hook to recite.
            in_refusal = {error.id for error in refused}
            shown = tuple(e for e in told.errors if not e.predates_session and e.id not in in_refusal)
            findings: Sequence[str] = ()
            if event == "tools":
                session, findings = await self._review_if_due(view, session, wrote=expected)
            listing, remarks = bool(shown or refused or findings), list[str]()
            if listing or not is_pause:
                is_silent = expected and answer == _SILENCE
                session, remarks = await self._remarks(
                    view, conditions, session, expected=is_silent, listing=listing
                )
            session, withdrawn = tell_withdrawn(session, self._reader)
            remarks.insert(0, sentences.withdrawn(withdrawn))
            remarks += [hook_text.LEAVE_TO_SUBAGENT] * any(map(is_theirs, shown))
            commands = self._sessions.fix_commands(shown, view)
            heading = "open" if event == "start" else "new"
            answer["context"] = hook_text.context(
                replace(told, errors=shown), heading, remarks, findings, commands
            )
            if (
                is_last_word
                and expected
                and not answer["refusal"]
                and not answer["warning"]
                and self._is_clean(session)
            ):
                tests = await hook_tests.at_stop(
                    self._service, self._live, session.turn, self._request.can_refuse, self._channel.progress
                )
                answer["refusal"], answer["warning"] = tests.refusal, tests.warning
                answer["context"] = "\n".join(filter(None, (answer["context"], tests.context)))
            elif event in ("prompt", "tools") and self._reader == MAIN_READER:
                late = await hook_tests.after_a_long_run(self._service, self._live)
                answer["context"] = "\n".join(filter(None, (answer["context"], late)))
            if is_last_word and finish and not answer["refusal"]:
                session, lines = _what_is_not_known(view, session)
                answer["warning"] = "\n".join(filter(None, (answer["warning"], *lines)))
            if event == "stop" and not answer["refusal"]:
                turn = after_stop(session.turn, self._request, self._index.now())
                said = session.turn.said - ({_WAITED} if self._reader == MAIN_READER else set())
                session = replace(session, turn=replace(turn, said=said))
            await self._channel.reply(answer, confirm=answer != _SILENCE)
            self._sessions.keep(self._live, session)
            if seconds > 0:
                self._sessions.count_answer(self._live, view, len(answer["context"]))

    def _early_news(self, view: SessionView) -> set[str]:
        """Returns the checkers that have a new early error, if this hook has an error to tell."""
        is_due = _due_at(self._request.event, view)

        def is_news(error: Tracked) -> bool:
            is_wanted = self._service.config.is_told(error.diagnostic) and is_due(error)
            return is_wanted and self._reader not in error.told

        news = [early.error for early in view.preview.errors if is_news(early.error)]
        if news or any(map(is_news, view.session.beyond_baseline())):
            news += [early.error for early in view.preview.duplicates if is_news(early.error)]
        return {error.checker for error in news}

    def _ends_work(self) -> bool:
        """Whether this is a stop after an edit, at which the CI checks have the last word."""
        turn = self._live.session.turn
        is_pause = self._reader == MAIN_READER and bool(still_running(turn, self._request))
        return self._request.event == "stop" and not is_pause and self._has_edits(turn.of(self._reader))

    def _has_edits(self, turn: Turn) -> bool:
        """The index's first scan counts as a change, and it may have come after the turn began."""
        index = self._index
        if any(map(is_installed, turn.named)):
            return True  # the index does not list installed files
        if index.last_change <= turn.began:
            return False
        return (
            index.last_change > index.scanned_at or turn.has_worked or bool(index.touched_after(turn.began))
        )

    def _has_other_work(self, view: SessionView) -> bool:
        """Whether the stop is refused anyway, for what the warm checkers have found."""
        answer = _SILENCE.copy()
        refused = self._judge_stop(view, view.session, self._sessions.outdated_test(view), answer)[1]
        warm = {condition.name for condition in view.conditions if not condition.is_for_stop}
        return any(error.checker in warm for error in refused)

    def _is_clean(self, session: Session) -> bool:
        """Of type errors that this turn made. Tests would only fail for them too."""
        is_made = self._ownership(session.turn, session.turn.with_subagents())
        return not any(map(is_made, session.open_errors("error")))

    def _judge_stop(
        self, view: SessionView, session: Session, is_outdated: Callable[[Tracked], bool], answer: HookAnswer
    ) -> tuple[Session, Sequence[Tracked]]:
        """Writes the refusal or the user's warning into `answer`. Returns the errors that it refuses for."""
        whole, can_refuse, turn = session.turn, self._request.can_refuse, session.turn.of(self._reader)
        # A parent answers for what its sub-agents have left.
        running = still_running(whole, self._request)
        left = (each for name, each in whole.subagents.items() if name not in running)
        turns = [turn, *left] if self._reader == MAIN_READER else [turn]
        is_made = self._ownership(whole, turns)

        def noting(changed: Turn) -> Session:
            return replace(session, turn=whole.with_turn_of(self._reader, changed))

        lacking = next((each for each in view.assigned.warnings if isinstance(each, NeedsInstall)), None)
        if can_refuse and lacking and self._ends_work() and _SENT_TO_INSTALL not in turn.reviewed:
            answer["refusal"] = hook_text.refusal_to_install(lacking, view.conditions)
            return noting(replace(turn, reviewed=turn.reviewed | {_SENT_TO_INSTALL})), ()

        # An error of a checker that is behind may be fixed already.
        caught_up = {condition.name for condition in view.conditions if condition.state in ("ok", "partial")}
        sure = (e for e in session.open_errors(self._service.config.fail_on) if e.checker in caught_up)
        own = [e for e in sure if is_made(e) and not is_outdated(e)]
        ids = tuple(sorted(error.id for error in own))
        if can_refuse and own and ids not in turn.refused:
            answer["refusal"] = hook_text.refusal(
                sorted(own, key=reading_order), self._sessions.fix_commands(own, view)
            )
            return noting(replace(turn, refused=(*turn.refused, ids)[-20:])), own
        if can_refuse and _FLOODED not in turn.said and (forgiven := _forgiven_flood(session, is_made)):
            answer["refusal"] = hook_text.refusal_for_flood(forgiven)
            return noting(replace(turn, said=turn.said | {_FLOODED})), forgiven
        behind = [
            each for each in _behind_on_own_edits(view, turns) if self._ends_work() or not each.is_for_stop
        ]
        awaited = [condition.name for condition in behind if condition.state in ("running", "waiting")]
        if can_refuse and awaited and _WAITED not in turn.said:
            answer["refusal"] = hook_text.refusal_to_wait(awaited)
            return noting(replace(turn, said=turn.said | {_WAITED})), ()
        answer["warning"] = hook_text.left_unchecked(behind) if behind else ""
        return session, ()

    def _ownership(self, whole: Turn, turns: Sequence[Turn]) -> Callable[[Tracked], bool]:
        """Tests whether these, of this session's turns, made an error."""
        sessions = (other.session.turn for other in self._sessions.live.values() if other is not self._live)
        every = (turn for each in (whole, *sessions) for turn in each.with_subagents())
        others = [turn for turn in every if all(turn is not own for own in turns)] if turns else []
        return lambda error: is_own(error.diagnostic.file, error.cause, turns, others)

    async def _remarks(
        self,
        view: SessionView,
        conditions: Sequence[Condition],
        session: Session,
        *,
        expected: bool,
        listing: bool,
    ) -> tuple[Session, list[str]]:
        """A checker that is behind is named each time that it matters; lasting trouble, once a turn."""
        turn, remarks = session.turn, []
        troubled = {f"{self._reader} {c.state} {c.name}": c for c in conditions if not c.finished}
        named = {
            key: each
            for key, each in troubled.items()
            if listing
            or (expected and each.state == "running")
            or ((expected or each.state == "failed") and key not in turn.said)
        }
        # One that says why it is slow keeps its own sentence.
        running = [each for each in named.values() if each.state == "running" and not each.message]
        if running:
            remarks.append(sentences.still_checking(running))
        if others := [each for each in named.values() if each not in running]:
            remarks += sentences.trouble(others)
        problems = [
            p for p in (*view.assigned.problems, self._sessions.store.problem) if p and p not in turn.said
        ]
        is_checking = has_checker(view.conditions)
        once = {sentences.NO_CHECKER: ""} if expected and not is_checking else {}
        if is_checking and (expected or self._request.event == "stop"):
            paths = await self._sessions.unchecked(self._live, view, self._service.config)
            once = {f"{self._reader} unchecked {path}": path for path in paths}
        unsaid = [path for key, path in once.items() if key not in turn.reviewed]
        if unsaid:
            remarks.append(sentences.unchecked(unsaid) if is_checking else sentences.NO_CHECKER)
        turn = replace(turn, said=turn.said.union(named, problems), reviewed=turn.reviewed.union(once))
        notices = session.news.notices
        if listing or any(notice.is_urgent for notice in notices):
            remarks += map(describe, notices)
            session = replace(session, news=replace(session.news, notices=()))
        return replace(session, turn=turn), [*problems, *remarks]

    async def _review_if_due(
        self, view: SessionView, session: Session, *, wrote: bool
    ) -> tuple[Session, list[str]]:
        """A round is any tool call that wrote, also to a file that no checker reads."""
        config = self._service.config
        overdue = _REVIEW_OVERDUE in session.turn.reviewed
        session, due = end_round(
            replace(session, news=replace(session.news, changed=wrote)), config.review_every
        )
        if wrote and config.review_every:
            self._service.reviews.warm()
        if not due and not overdue:
            return session, []
        review = await self._service.reviews.within(
            config.hook_wait, replace(view, session=session), self._channel.progress
        )
        known, lines = session.turn.reviewed | {_REVIEW_OVERDUE}, []
        if review is not None:
            fresh = [
                finding
                for finding in review.findings
                if str(finding.key) not in known and not finding.is_minor
            ]
            # Those that don't fit are told at the next review.
            places = (":".join(str(part) for part in (each.file, each.line) if part) for each in fresh)
            said = (f"{place} {f.category}: {f.message}" for place, f in zip(places, fresh, strict=True))
            lines = take_within((one_line(mask(line), 400) for line in said), _FINDINGS_LIMIT)
            known = known.union(str(finding.key) for finding in fresh[: len(lines)]) - {_REVIEW_OVERDUE}
        return replace(session, turn=replace(session.turn, reviewed=known)), lines


def _behind_on_own_edits(view: SessionView, turns: Sequence[Turn]) -> list[Condition]:
    """What a shell command wrote is not on record, so it counts for every checker."""
    used_shell = any(turn.shell_calls or turn.background for turn in turns)
    named = [path for turn in turns for path in turn.named]
    return [
        condition
        for checker, condition in zip(view.assigned.checkers, view.conditions, strict=True)
        if not condition.finished and (used_shell or any(map(checker.inputs.depends_on, named)))
    ]


def _what_is_not_known(view: SessionView, session: Session) -> tuple[Session, list[str]]:
    """Lines for the user on the checks that are not run, or failed before. Each is said once a session."""
    names = sorted({check.name.partition("#")[0] for check in view.not_run})
    lines = [hook_text.not_run(names)] if names else []
    lines += (f"lidar-harness: {describe(notice)}" for notice in view.failed_at_start)
    turn = session.turn
    keys = {f"{_TO_THE_USER}{line}": line for line in lines}
    earlier = {key for key in turn.reviewed if key.startswith(_TO_THE_USER)}
    if earlier == keys.keys():
        return session, []
    unsaid = [line for key, line in keys.items() if key not in earlier]
    return replace(session, turn=replace(turn, reviewed=(turn.reviewed - earlier).union(keys))), unsaid


def _due_at(event: str, view: SessionView) -> Callable[[Tracked], bool]:
    if event in ("stop", "start"):
        return lambda error: True
    specs = {checker.spec.name: checker.spec for checker in view.assigned.checkers}

    def is_due(error: Tracked) -> bool:
        spec = specs.get(error.checker)
        if spec is not None and spec.when == "stop" and event == "tools":
            return False  # the work may be half done
        return not hook_text.can_wait(error.diagnostic, is_guess=bool(spec and spec.origin.is_guess))

    return is_due


def _forgiven_flood(session: Session, is_made: Callable[[Tracked], bool]) -> list[Tracked]:
    """The errors from this turn's own edit of a config or a manifest, which an auto-reset has accepted."""
    every = (error for track in session.tracks.values() for error in track.errors())
    forgiven = (error for error in every if error.origin == "environment" and error.standing == "baseline")
    since_reset = (error for error in forgiven if any(time > session.began for _, time in error.cause))
    own = [error for error in since_reset if error.diagnostic.severity == "error" and is_made(error)]
    return sorted(own, key=reading_order)
