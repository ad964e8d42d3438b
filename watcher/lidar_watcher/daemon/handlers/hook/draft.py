"""A hook's answer, put together step by step."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lidar_engine.checking.trust import Condition, has_checker
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.telling import Told, tell, tell_withdrawn
from lidar_engine.delta.tracks import EarlyError, Tracked, ids_of
from lidar_engine.report import hook_text, sentences
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.handlers.hook.call import HookCall
from lidar_watcher.daemon.sessions.failures import mention_of, note_failures_told, without_past_failures
from lidar_watcher.daemon.sessions.view import SessionView
from lidar_watcher.protocol.answers import HookAnswer


class Draft:
    """What a hook will say, and the session as it will be once the hook has said it."""

    def __init__(self, call: HookCall, view: SessionView) -> None:
        self._call = call
        self._view = view
        self.is_outdated = call.sessions.outdated_test(view)
        self.session = view.session
        self._told = Told((), None, view.session)
        # The errors that a refusal is for.
        self._refused: Sequence[Tracked] = ()
        self._remarks: list[str] = []
        self.findings: Sequence[str] = ()
        self.context = ""
        self.refusal = ""
        self.warning = ""

    @property
    def turn(self) -> Turn:
        return self.session.turn

    @turn.setter
    def turn(self, turn: Turn) -> None:
        self.session = self.session.with_turn(turn)

    @property
    def lists_something(self) -> bool:
        """Whether the answer has errors or findings, so that a caveat costs no further interruption."""
        return bool(self._shown_errors() or self._refused or self.findings)

    def pick_errors(self, is_due: Callable[[Tracked], bool], *, early: Sequence[EarlyError] = ()) -> None:
        config = self._call.config

        def is_wanted(error: Tracked) -> bool:
            return config.is_told(error.diagnostic) and is_due(error) and not self.is_outdated(error)

        self._told = tell(self.session, config.auto_reset_threshold, self._call.reader, is_wanted, early)
        self.session = self._told.session

    def refuse(self, text: str, errors: Sequence[Tracked] = ()) -> None:
        self.refusal = text
        self._refused = errors

    async def add_remarks(self, conditions: Sequence[Condition], *, must_not_seem_clean: bool) -> None:
        """`must_not_seem_clean`: after a write and at a stop, silence would pass for a clean result."""
        is_listing = self.lists_something
        self._add_problems()
        self._add_trouble(conditions, is_listing=is_listing, must_not_seem_clean=must_not_seem_clean)
        if not has_checker(self._view.conditions):
            if must_not_seem_clean and self._is_first_mention(Mention(Topic.NO_CHECKER)):
                self._remarks.append(sentences.NO_CHECKER)
        elif must_not_seem_clean or self._call.request.event == "stop":
            await self._add_unchecked_files()
        notices = self.session.news.notices
        if notices and (is_listing or any(notice.is_urgent for notice in notices)):
            self._remarks += describe_all(notices)
            self.session = self.session.with_notices(())

    def write_context(self, heading: str, others_at_work: Sequence[Turn]) -> None:
        """Puts the errors, remarks and findings into words. `others_at_work` are the session's sub-agents."""
        call, shown = self._call, self._shown_errors()
        self.session, withdrawn = tell_withdrawn(self.session, call.reader)
        remarks = [sentences.withdrawn(withdrawn), *self._remarks]
        if any(map(call.ownership_test(self._view.session.turn, others_at_work), shown)):
            remarks.append(hook_text.LEAVE_TO_SUBAGENT)
        commands = call.sessions.fix_commands(shown, self._view)
        told = replace(self._told, errors=tuple(shown))
        self.context = hook_text.context(told, heading, remarks, self.findings, commands)

    def add_context(self, text: str) -> None:
        self.context = _joined(self.context, text)

    def add_warning(self, text: str) -> None:
        self.warning = _joined(self.warning, text)

    async def deliver(self, *, counts_as_answer: bool) -> None:
        """Replies, and keeps the session only once the client has the answer."""
        call = self._call
        answer = HookAnswer(context=self.context, refusal=self.refusal, warning=self.warning)
        await call.channel.reply(answer, confirm=any(answer.values()))
        call.sessions.keep(call.live, self.session)
        if counts_as_answer:
            call.sessions.count_answer(call.live, self._view, len(self.context))

    def _shown_errors(self) -> list[Tracked]:
        in_refusal = ids_of(self._refused)
        shown = []
        for error in self._told.errors:
            # Errors that stood before any baseline could be taken are nothing for a hook to recite.
            if not error.predates_session and error.id not in in_refusal:
                shown.append(error)
        return shown

    def _add_problems(self) -> None:
        """A broken config or store is named once a turn."""
        for problem in (*self._view.assigned.problems, self._call.sessions.store.problem):
            mention = Mention(Topic.PROBLEM, problem)
            if problem and mention not in self.turn.said_in_turn:
                self._remarks.append(problem)
                self.turn = self.turn.with_said_in_turn(mention)

    def _add_trouble(
        self, conditions: Sequence[Condition], *, is_listing: bool, must_not_seem_clean: bool
    ) -> None:
        """A checker that is behind is named each time that it matters, and lasting trouble once a turn."""
        reader = self._call.reader
        turn = without_past_failures(self.turn, conditions)
        running = []
        others = []
        for condition in conditions:
            if condition.finished:
                continue
            mention = mention_of(condition, reader)
            matters_each_time = is_listing or (must_not_seem_clean and condition.state == "running")
            matters_once = must_not_seem_clean or condition.state == "failed"
            if not matters_each_time and (not matters_once or mention in turn.said_in_turn):
                continue
            turn = turn.with_said_in_turn(mention)
            # A checker that says why it is slow gets a sentence of its own.
            if condition.state == "running" and not condition.message:
                running.append(condition)
            else:
                others.append(condition)

        self.turn, known_failures = note_failures_told(turn, reader, others)
        if running:
            self._remarks.append(sentences.still_checking(running))
        if others:
            self._remarks += sentences.trouble(others, known_failures=known_failures)

    async def _add_unchecked_files(self) -> None:
        call = self._call
        unsaid = {}
        for path in await call.sessions.unchecked(call.live, self._view, call.config):
            mention = Mention(Topic.UNCHECKED_FILE, path, call.reader)
            if mention not in self.turn.said_in_session:
                unsaid[mention] = path
        self._remarks.append(sentences.unchecked(list(unsaid.values())))
        self.turn = self.turn.with_said_in_session(*unsaid)

    def _is_first_mention(self, mention: Mention) -> bool:
        is_first = mention not in self.turn.said_in_session
        self.turn = self.turn.with_said_in_session(mention)
        return is_first


def _joined(first: str, second: str) -> str:
    return "\n".join(filter(None, (first, second)))
