"""The requests behind the MCP tools."""

from dataclasses import replace

from lidar_engine import __version__
from lidar_engine.classify import classify
from lidar_engine.core import globs
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, plural, printable
from lidar_engine.delta.session import MAIN_READER, News, Session, reading_order
from lidar_engine.delta.telling import end_round, start_over, tell
from lidar_engine.report import sentences
from lidar_engine.report.answers import delta_answer, status_answer, with_errors
from lidar_engine.report.entries import compact, take_within
from lidar_watcher.daemon.handlers.channel import Channel, Request
from lidar_watcher.daemon.handlers.review import Reviews
from lidar_watcher.daemon.sessions.live import Desk, Seat, View, only_checkers

_LABELS_LIMIT = 700


class Tools:
    def __init__(self, desk: Desk, reviews: Reviews) -> None:
        self._desk, self._reviews, self._workspace = desk, reviews, desk.workspace

    async def init(self, request: Request, channel: Channel) -> None:
        seat = await self._seat_with_commands(request)
        task = request.get("taskMessage")
        complexity = classify(task) if task and task.strip() else "unknown"
        async with self._desk.consult(seat, self._workspace.config.wait, channel.progress) as view:
            # If another tool was called first, what it would have listed as new is shown here instead.
            session = tell(view.session, 0, wanted=lambda error: error.predates_session).session
            pending = _awaiting_first_run(view)
            baseline = [] if session.listed else [e for e in session.errors() if e.standing == "baseline"]
            open_count = len(session.open_errors(self._workspace.config.fail_on))
            labels = _labels(view)
            answer = {
                "ok": _all_could_run(view),
                "version": __version__,
                "cwd": printable(self._workspace.root),
                "pgoConfigured": bool(view.conditions),
                "pgoCommands": labels,
                "pgoLabel": sentences.some_of([condition.name for condition in view.conditions]) or "none",
                "complexity": complexity,
                "baselineErrorCount": None if pending else session.baseline_count,
                "baselineErrors": [],
            }
            message = [
                ""
                if pending or not view.conditions
                else "Baseline kept."
                if session.listed
                else "Baseline taken.",
                f"{plural(open_count, 'error')} open: call harness_pgo." if open_count else "",
                *self._remarks(view),
                *view.lineup.notes,
                "A simple task needs no check unless a file changes." if complexity == "simple" else "",
            ]
            rest = "harness_status with show=baseline lists the rest."
            answer = with_errors(answer, "baselineErrors", sorted(baseline, key=reading_order), message, rest)
            await channel.reply(answer, confirm=True)
            whole = view.baseline_is_whole
            news = replace(session.news, notices=())
            self._desk.keep(seat, replace(session, counted=whole, listed=session.listed or whole, news=news))

    async def pgo(self, request: Request, channel: Channel) -> None:
        seat = await self._desk.seat(request, implicit=True)
        asked = request.get("waitSeconds")
        seconds = self._workspace.config.wait if asked is None else asked
        async with self._desk.consult(seat, seconds, channel.progress) as view:
            config, session = self._workspace.config, view.session
            remarks = [self._desk.store.problem]
            if not session.counted and view.baseline_is_whole:
                remarks.append(f"The baseline has {plural(session.baseline_count, 'error')}.")
                session = replace(session, counted=True)
            session, review_due = end_round(session, config.review_every)
            if review_due:
                remarks.append(sentences.REVIEW_DUE)
            told = tell(session, config.auto_reset_threshold, request.get("agent", MAIN_READER))
            answer = delta_answer(told, config.fail_on, view.conditions, view.lineup.problems, remarks)
            session = told.session if told.session.news == News() else replace(told.session, news=News())
            await channel.reply(answer, confirm=session is not seat.session)
            self._desk.keep(seat, session)
            self._desk.count_answer(seat, view, len(compact(answer)))

    async def reset(self, request: Request, channel: Channel) -> None:
        seat = await self._seat_with_commands(request)
        now = self._workspace.index.now()
        async with self._desk.consult(seat, self._workspace.config.wait, channel.progress) as view:
            forgiven = len(view.session.open_errors(self._workspace.config.fail_on))
            plan = self._workspace.plan_for(seat.environ, view.session.commands)
            view = only_checkers(view, {spec.name for spec in plan.specs})
            # A partial run is taken in again, as a baseline that knows what it could not reach.
            up_to_date = [c.name for c in view.conditions if c.state == "ok"]
            view = replace(
                view, session=start_over(view.session, now, await self._workspace.mark(), up_to_date)
            )
            size = f" It has {plural(view.session.total, 'error')}." if view.baseline_is_whole else ""
            message = [
                f"New baseline; {plural(forgiven, 'open error')} forgiven.{size}",
                *self._remarks(view),
                *view.lineup.notes,
            ]
            answer = {
                "ok": _all_could_run(view),
                "message": sentences.join(message),
                "commands": _labels(view),
            }
            await channel.reply(answer, confirm=True)
            self._desk.keep(seat, replace(view.session, counted=view.baseline_is_whole))
        await self._desk.take_baselines(seat)

    async def list_errors(self, request: Request, channel: Channel) -> None:
        seat = await self._desk.seat(request, implicit=True)
        async with self._desk.consult(seat, self._workspace.config.wait, channel.progress) as view:
            show = request.get("show") or "open"
            if show == "open":
                errors = view.session.open_errors(self._workspace.config.fail_on)
            else:
                errors = [e for e in view.session.errors() if show == "all" or e.standing != "open"]
            if path := request.get("path"):
                inside = f"{path}/".removeprefix(f"{self._workspace.root}/").removeprefix("./").strip("/")
                matches = globs.matcher((inside, f"{inside}/**") if inside not in ("", ".") else ("**",))
                errors = [e for e in errors if e.diagnostic.file == inside or matches(e.diagnostic.file)]
            problems = [sentences.Condition("config", "failed", problem) for problem in view.lineup.problems]
            await channel.reply(
                status_answer(errors, request.get("offset") or 0, [*problems, *view.conditions])
            )

    async def review(self, request: Request, channel: Channel) -> None:
        seat = await self._desk.seat(request, implicit=True)
        self._reviews.warm()
        async with self._desk.consult(seat, self._workspace.config.wait, channel.progress) as view:
            files, scan_secrets = request.get("files"), request.get("scanGitDiff", True)
            review = await self._reviews.of(view, files=files, scan_secrets=scan_secrets, with_style=True)
        await channel.reply(review.as_answer())

    async def _seat_with_commands(self, request: Request) -> Seat:
        """Refuses bad commands before anything changes."""
        named = request.get("commands")
        commands = tuple(named) if named else None
        self._workspace.sync_all()
        self._workspace.plan_for(request["environ"], commands)
        seat = await self._desk.seat(request, implicit=False)
        if named is not None and commands != seat.session.commands:
            async with seat.lock:
                self._desk.keep(seat, self._switch_commands(seat.session, commands))
        return seat

    def _switch_commands(self, session: Session, commands: tuple[str, ...] | None) -> Session:
        # Leaving a checker out must not forgive what it has found, or would find.
        if session.beyond_baseline() or self._workspace.index.last_change > session.began:
            earlier = dict.fromkeys((session.commands, *session.earlier_commands))
            return replace(
                session, commands=commands, earlier_commands=tuple(c for c in earlier if c != commands)
            )
        return replace(session, commands=commands, earlier_commands=(), tracks={})

    def _remarks(self, view: View) -> list[str]:
        pending = _awaiting_first_run(view)
        later = f"The baseline waits for {sentences.some_of(pending, 8)}; a later answer gives its size."
        others = [condition for condition in view.conditions if condition.name not in pending]
        return [
            *view.lineup.problems,
            later if pending else "",
            *(sentences.trouble(others) if others or not pending else ()),
            *view.session.news.notices,
            self._desk.store.problem,
        ]


def _awaiting_first_run(view: View) -> list[str]:
    settled = {name for name, track in view.session.tracks.items() if track.settled}
    return [c.name for c in view.conditions if c.state == "running" and c.name not in settled]


def _all_could_run(view: View) -> bool:
    return not view.lineup.problems and all(condition.state != "failed" for condition in view.conditions)


def _labels(view: View) -> list[str]:
    labels = list(dict.fromkeys(one_line(mask(slot.spec.label), 200) for slot in view.lineup.slots))
    shown = take_within(labels, _LABELS_LIMIT)
    return shown if len(shown) == len(labels) else [*shown, f"and {len(labels) - len(shown)} more"]
