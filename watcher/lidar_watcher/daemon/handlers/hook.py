"""What an agent's hooks are told, and when its stop is refused."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from lidar_engine.classify import classify
from lidar_engine.delta.ownership import Turn, is_own
from lidar_engine.delta.session import MAIN_READER, Session, Tracked, reading_order
from lidar_engine.delta.telling import end_round, forget_telling, tell
from lidar_engine.report import hook_text, sentences
from lidar_watcher.daemon.handlers.channel import Channel, Request
from lidar_watcher.daemon.handlers.review import Reviews
from lidar_watcher.daemon.sessions.live import Desk, Seat, View
from lidar_watcher.protocol.answers import HookAnswer

_SILENCE: HookAnswer = {"context": "", "refusal": ""}
_REVIEW_OVERDUE = "a review did not finish in time"
_REMEMBERED = 200


class HookEvents:
    def __init__(self, desk: Desk, reviews: Reviews) -> None:
        self._desk, self._reviews, self._workspace = desk, reviews, desk.workspace

    async def handle(self, request: Request, channel: Channel) -> None:
        event = request["event"]
        # A session first seen after its edits has no baseline from before them.
        seat = await self._desk.seat(request, implicit=event in ("tools", "stop"))
        seat.hooked = True
        index, config = self._workspace.index, self._workspace.config
        async with seat.lock:
            before = seat.session.turn
            self._desk.keep(seat, self._note(seat.session, request))
        idle_question = before.simple and index.last_change <= before.began
        if event == "shell" or (event == "start" and request.get("source") != "compact"):
            await self._desk.warm_up(seat)
            await channel.reply(_SILENCE)
        elif event == "stop":
            await self._answer(seat, request, channel, 0 if idle_question else config.wait)
        else:
            # Another event may have come between a write and the event that names it.
            named = self._named(request)
            since = min([before.last_event, *(before.named.get(path, before.began) for path in named)])
            # A session that this event began can't tell the call's writes from older ones.
            began_late = before.last_event == seat.session.began and bool(named or request.get("shell"))
            wrote = began_late or index.last_change > since
            seconds = config.hook_wait if wrote and event != "prompt" else 0
            await self._answer(seat, request, channel, seconds, wrote=wrote)

    def _note(self, session: Session, request: Request) -> Session:
        """Records what the event says of the agent's doings."""
        event, reader = request["event"], request.get("agent") or MAIN_READER
        turn, now = session.turn, self._workspace.index.now()
        if event == "prompt":
            turn = turn.next(now, simple=classify(request.get("prompt", "")) == "simple")
        elif event == "shell":
            # Of several calls at once, the first opens the window.
            turn = replace(turn, shell_started={reader: now} | dict(turn.shell_started))
        elif event == "start" and request.get("source") == "compact":
            session, turn = forget_telling(session, reader), replace(turn, said=frozenset())
        elif event == "tools":
            turn = self._with_tool_calls(turn, request, reader, now)
        elif event == "stop":
            turn = replace(turn, shell_started={r: at for r, at in turn.shell_started.items() if r != reader})
        return replace(session, turn=replace(turn, last_event=now))

    def _named(self, request: Request) -> list[str]:
        prefix = f"{self._workspace.root}/"
        paths = (os.path.join(prefix, path) for path in request.get("files", ()))
        return [os.path.normpath(path).removeprefix(prefix) for path in paths]

    def _with_tool_calls(self, turn: Turn, request: Request, reader: str, now: int) -> Turn:
        turn = replace(turn, named={**turn.named, **dict.fromkeys(self._named(request), now)})
        if not request.get("shell"):
            return turn
        started = dict(turn.shell_started)
        window = (started.pop(reader, turn.last_event), now)
        wrote = self._workspace.index.last_change > window[0]
        calls = (*turn.shell_calls, window)[-_REMEMBERED:] if wrote else turn.shell_calls
        return replace(turn, shell_started=started, shell_calls=calls)

    async def _answer(
        self, seat: Seat, request: Request, channel: Channel, seconds: float, *, wrote: bool = False
    ) -> None:
        event, reader = request["event"], request.get("agent") or MAIN_READER
        async with self._desk.consult(seat, seconds, channel.progress) as view:
            config = self._workspace.config
            told = tell(view.session, config.auto_reset_threshold, reader, _due_at(event))
            session = told.session
            refused: tuple[Tracked, ...] = ()
            if event == "stop" and reader == MAIN_READER and request.get("canRefuse", True):
                session, refused = self._refuse(seat, session)
            # Errors that stood before any baseline could be taken are nothing for a hook to recite.
            shown = [error for error in told.errors if not error.predates_session]
            in_refusal = {error.id for error in refused}
            shown = [error for error in shown if error.id not in in_refusal]
            session, remarks = self._remarks(view, session, reader, patient=seconds > 0, speaking=bool(shown))
            findings: Sequence[str] = ()
            if event == "tools":
                session, findings = await self._review_if_due(view, session, channel, wrote=wrote)
            heading = "open" if event == "start" else "new"
            context = hook_text.context(replace(told, errors=tuple(shown)), heading, remarks, findings)
            answer: HookAnswer = {"context": context, "refusal": hook_text.refusal(refused)}
            if event == "stop" and reader == MAIN_READER and not refused:
                turn = session.turn.next(self._workspace.index.now())
                session = replace(session, turn=replace(turn, said=session.turn.said))
            await channel.reply(answer, confirm=answer != _SILENCE)
            self._desk.keep(seat, session)
            if seconds > 0:
                self._desk.count_answer(seat, view, len(context))

    def _refuse(self, seat: Seat, session: Session) -> tuple[Session, tuple[Tracked, ...]]:
        others = [other.session.turn for other in self._desk.seats.values() if other is not seat]
        standing_open = session.open_errors(self._workspace.config.fail_on)
        own = [e for e in standing_open if is_own(e.diagnostic.file, e.cause, session.turn, others)]
        ids = tuple(sorted(error.id for error in own))
        if not own or ids in session.turn.refused:
            return session, ()
        turn = replace(session.turn, refused=(*session.turn.refused, ids)[-20:])
        return replace(session, turn=turn), tuple(sorted(own, key=reading_order))

    def _remarks(
        self, view: View, session: Session, reader: str, *, patient: bool, speaking: bool
    ) -> tuple[Session, list[str]]:
        """Silence must not pass for a clean result, so each kind of trouble is said, once a turn."""
        turn, remarks = session.turn, []
        troubled = [c for c in view.conditions if not c.finished and (patient or c.state == "failed")]
        unsaid = {key: c for c in troubled if (key := f"{reader} {c.state} {c.name}") not in turn.said}
        if unsaid:
            remarks += sentences.trouble(list(unsaid.values()))
        problems = [p for p in (*view.lineup.problems, self._desk.store.problem) if p and p not in turn.said]
        turn = replace(turn, said=turn.said.union(unsaid, problems))
        if patient and not view.conditions and sentences.NO_CHECKER not in turn.reviewed:
            remarks.append(sentences.NO_CHECKER)
            turn = replace(turn, reviewed=turn.reviewed | {sentences.NO_CHECKER})
        notices = session.news.notices
        if speaking or sentences.BASELINE_LOST in notices:
            remarks += notices
            session = replace(session, news=replace(session.news, notices=()))
        return replace(session, turn=turn), [*problems, *remarks]

    async def _review_if_due(
        self, view: View, session: Session, channel: Channel, *, wrote: bool
    ) -> tuple[Session, list[str]]:
        """A round is any tool call that wrote, also to a file that no checker reads."""
        config = self._workspace.config
        overdue = _REVIEW_OVERDUE in session.turn.reviewed
        session, due = end_round(
            replace(session, news=replace(session.news, changed=wrote)), config.review_every
        )
        if wrote and config.review_every:
            self._reviews.warm()
        if not due and not overdue:
            return session, []
        review = await self._reviews.within(
            config.hook_wait, replace(view, session=session), channel.progress
        )
        known, lines = session.turn.reviewed | {_REVIEW_OVERDUE}, []
        if review is not None:
            fresh = [finding for finding in review.findings if str(finding.key) not in known]
            lines = hook_text.finding_lines(fresh)
            known = known.union(str(finding.key) for finding in fresh[: len(lines)]) - {_REVIEW_OVERDUE}
        return replace(session, turn=replace(session.turn, reviewed=known)), lines


def _due_at(event: str) -> Callable[[Tracked], bool]:
    if event in ("stop", "start"):
        return lambda error: True
    return lambda error: not hook_text.can_wait(error.diagnostic)
