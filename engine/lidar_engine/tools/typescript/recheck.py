"""Decides which of a program's files a change calls to be checked, and checks them by the quickest way."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from anyio.to_thread import run_sync

from lidar_engine.checking.checker import Job, NearestResult
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import is_within
from lidar_engine.process import Child
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.change import Change
from lidar_engine.tools.typescript.command import Compiled, TscCommand
from lidar_engine.tools.typescript.edits import Edit
from lidar_engine.tools.typescript.findings import Findings, Stage
from lidar_engine.tools.typescript.known_errors import Found, KnownErrors
from lidar_engine.tools.typescript.output import Printed
from lidar_engine.tools.typescript.program import Hash, Program, Source, Structure
from lidar_engine.tools.typescript.resident_native import Declined, ResidentNative, may_lack_a_library

# The API checks on one thread, so the command takes over beyond this share of the program's text.
_MOST_FOR_THE_API = 1 / 4
# The search for first errors ends after this share of a cold run's time, or this many files.
_TIME_FOR_FIRST_ERRORS = 1 / 20
_MOST_SEARCHED = 300


@dataclass(frozen=True, slots=True)
class Round:
    """One config's part of a run."""

    command: TscCommand
    launch: Callable[[], Child] | None  # starts the API, where that can stand in for the command
    job: Job
    root: str
    folder: str
    changed: set[str]
    jsx_names: Collection[str]
    found: Callable[[Stage, str, Printed], Found]
    report_early: Callable[[list[Diagnostic]], None]
    # For a first run.
    nearest: NearestResult | None = None


@dataclass(frozen=True, slots=True)
class _Plan:
    program: Program
    edits: dict[str, Edit | None]
    # Whether the program's structure was seen, or else is sure to be as it was.
    is_surveyed: bool

    @property
    def is_sure(self) -> bool:
        return self.is_surveyed or all(self.edits.values())


class Rechecker:
    def __init__(self, hash_of: Hash, api: ResidentNative | None) -> None:
        self._hash_of, self._api = hash_of, api
        # As the latest run saw it, even one that stopped early.
        self.structure: Structure | None = None
        # As the last run left it that got to the end; what has changed since; and the inputs of that time.
        self._program: Program | None = None
        self._errors = KnownErrors()
        self._changed: set[str] = set()
        self._inputs: Collection[str] = ()
        self._must_survey = False
        self._cold_seconds = 0.0

    @property
    def files(self) -> Collection[str]:
        return self.structure.info.files if self.structure else ()

    def pids(self) -> list[int]:
        return self._api.pids() if self._api else []

    def forget(self) -> None:
        self._program = None
        if self._api:
            self._api.end()

    async def check(self, round: Round) -> Findings:
        self._changed |= round.changed
        self._must_survey |= round.job.follows_torn_run
        findings = None
        if self._program:
            findings = await self._check_changes(self._program, round)
        elif round.nearest:
            findings = await self._check_from(round.nearest, round)
        return findings or await self._check_all(round)

    async def _check_all(self, round: Round) -> Findings:
        earlier, started = self._program, time.monotonic()
        self.forget()
        done = await round.command.check_all(traced=round.job.will_run_again)
        self._cold_seconds = time.monotonic() - started
        self.structure = done.structure
        if done.stopped_at or self.structure is None:
            return _findings_of(done, round)
        if not round.job.will_run_again or done.is_unchecked:
            return _findings_of(done, round)
        program = await run_sync(Program.read, self.structure, self._hash_of, earlier)
        own = self.structure.own
        findings = self._keep(program, _updated(KnownErrors(), done, own, own, round), round)
        await self._start_api(round)
        return findings

    async def _check_from(self, nearest: NearestResult, round: Round) -> Findings | None:
        """Checks what the edits since another tree's run can reach, and the files that had errors there."""
        started, theirs = (
            time.monotonic(),
            await run_sync(BuildInfo.read, nearest.cache / round.command.state.name),
        )
        if (
            theirs is None
            or not theirs.tells_progress
            or (structure := await round.command.survey(theirs)) is None
        ):
            return None
        self.structure, self._cold_seconds = structure, time.monotonic() - started
        now = await run_sync(Program.read, structure, self._hash_of, None)
        contents = {f"{round.root}/{path}": content for path, content in nearest.contents.items()}
        sources = {
            path: old
            for path, content in contents.items()
            if (old := Source.of(content, None, self._hash_of))
        }
        failing = {f"{round.root}/{found.file}" for found in nearest.run.diagnostics}
        # tsc may know a file by another name, through a link.
        has_links = await run_sync(lambda: any(os.path.realpath(path) != path for path in structure.own))
        if has_links or sources.keys() != contents.keys():
            return None

        edited = sources.keys() & now.versions.keys()
        before = now.with_sources({path: sources[path] for path in edited})
        change = await run_sync(Change.read, before, edited, round.jsx_names)
        # The survey shows only what the present texts import.
        if change.moves_imports or not all(change.edits.values()):
            return None
        plan = _Plan(before.with_sources(change.sources), change.edits, is_surveyed=False)
        self._errors = KnownErrors(undeclared=frozenset(structure.own if failing else ()))
        self._inputs = frozenset(round.job.snapshot)
        failing &= now.versions.keys()
        if findings := await self._check_plan(before, plan, None, round, failing):
            await self._start_api(round)
        return findings

    async def _start_api(self, round: Round) -> None:
        if (program := self._program) and self._api and round.launch and self._api.is_wanted:
            with self._api.attempt():
                await self._api.follow(program, None, round.launch)
                # Its first check is its slowest, so it may as well be one that tests it.
                path = min(program.sources, key=lambda p: (p not in self._errors.types, program.size_of([p])))
                known = (each.diagnostic for each in self._errors.types.get(path, ()))
                await self._api.prove(program, path, [((d.line, d.column), d.message) for d in known])
                await self._api.settle()

    async def _check_changes(self, before: Program, round: Round) -> Findings | None:
        """None where all files have to be checked."""
        if (plan := await self._plan(before, round)) is None:
            return None
        return await self._check_plan(before, plan, await self._follow(before, plan, round), round)

    async def _check_plan(
        self,
        before: Program,
        plan: _Plan,
        api: ResidentNative | None,
        round: Round,
        also: Collection[str] = (),
    ) -> Findings | None:
        visible = {path for path, edit in plan.edits.items() if edit is None or edit.is_visible(())}
        for path, edit in plan.edits.items():
            if edit and path not in visible and await self._may_be_retyped(api, plan, path, edit):
                visible.add(path)
        reached = (
            await run_sync(before.reached_in, plan.program, plan.edits, visible)
            if visible or plan.is_surveyed
            else []
        )
        paths = None if reached is None else self._to_check(before, plan, [*reached, *also])
        if api and api.pids() and paths is not None and self._suits_the_api(plan, paths):
            with api.attempt():
                return await self._check_by_api(api, plan, paths, round)
        if api and api.pids() and visible:
            with api.attempt():
                await self._report_first_errors(api, plan, visible, round)
        return None if paths is None else await self._check_by_command(plan, paths, round)

    async def _plan(self, before: Program, round: Round) -> _Plan | None:
        known = self._changed & before.versions.keys()
        change = await run_sync(Change.read, before, known, round.jsx_names)
        if not (self._must_survey or change.moves_imports or self._files_came_or_went(known, round)):
            return _Plan(before.with_sources(change.sources), change.edits, is_surveyed=False)
        if not before.structure.info.tells_progress or self._errors.depend_on_imports_order:
            return None
        if (structure := await round.command.survey(before.structure.info)) is None:
            return None
        self.structure = structure
        program = await run_sync(Program.read, structure, self._hash_of, before.with_sources(change.sources))
        return _Plan(program, change.edits_in(before, program), is_surveyed=True)

    def _files_came_or_went(self, known: set[str], round: Round) -> bool:
        others = (path.removeprefix(f"{round.root}/") for path in self._changed - known)
        return any(path not in self._inputs or path not in round.job.snapshot for path in others)

    async def _follow(self, before: Program, plan: _Plan, round: Round) -> ResidentNative | None:
        """The API, if it could be brought to the planned program."""
        if (api := self._api) is None or round.launch is None:
            return None
        if api.is_wanted or any(is_within(path, round.folder) for path in plan.edits):
            edited = self._changed & before.versions.keys() | plan.edits.keys()
            # It keeps what it has read of the disk, and we watch only what the present program has read.
            same_files = not plan.is_surveyed or before.versions.keys() == plan.program.versions.keys()
            is_moved = self._must_survey or not same_files or self._files_came_or_went(edited, round)
            with api.attempt():
                await api.follow(plan.program, None if is_moved else edited, round.launch)
                return api
        api.end()
        return None

    async def _may_be_retyped(self, api: ResidentNative | None, plan: _Plan, path: str, edit: Edit) -> bool:
        if not edit.inferences or not edit.is_visible(edit.inferences):
            return False
        has_importers = path in plan.program.structure.importers
        if api and api.pids() and (has_importers or plan.program.is_ambient(path)):
            with api.attempt():
                return edit.is_visible(await api.retyped(path, edit))
        return True

    def _to_check(self, before: Program, plan: _Plan, reached: list[str]) -> set[str] | None:
        paths, errors, after = {*plan.edits, *reached}, self._errors, plan.program
        # Messages mention what a module has besides: a similar name, or one that it does not export.
        for path in (path for path, edit in plan.edits.items() if edit and edit.names):
            paths |= errors.types.keys() & after.structure.with_dependents([path])
        if plan.is_surveyed and list(before.versions) != list(after.versions):
            paths |= errors.types.keys() & after.versions.keys()
        # Whether a type can be named depends on what any file exports.
        if reached or plan.is_surveyed:
            paths |= errors.declarations.keys() & after.versions.keys()
        return None if errors.has_cycle_in(paths) else paths

    def _suits_the_api(self, plan: _Plan, paths: set[str]) -> bool:
        program = plan.program
        if (
            not plan.is_sure
            or not paths <= program.sources.keys()
            or (plan.is_surveyed and self._errors.config)
        ):
            return False
        is_few = len(paths) == 1 or program.size_of(paths) <= _MOST_FOR_THE_API * program.size_of(
            program.sources
        )
        return is_few and not may_lack_a_library(program, paths)

    async def _check_by_api(
        self, api: ResidentNative, plan: _Plan, paths: set[str], round: Round
    ) -> Findings | None:
        program, has_declarations = plan.program, plan.program.structure.info.checks_declarations

        async def errors(stage: Stage, asked: str, files: Collection[str]) -> list[Found]:
            in_order = sorted(files, key=program.structure.info.files.__getitem__)
            return [
                round.found(stage, p, each) for p in in_order for each in await api.errors(asked, program, p)
            ]

        if found := await errors("syntax", "Syntactic", paths):
            return Findings(
                [(each.stage, each.diagnostic) for each in (*self._errors.config, *found)], "syntax"
            )
        if plan.is_surveyed and await api.has_setup_errors():
            raise Declined
        found = [*self._errors.config, *await errors("types", "Semantic", paths)]
        known = self._known_in(plan).updated(found, paths, None if has_declarations else paths)
        if has_declarations and not known.types:
            if known.undeclared != paths and not self._suits_the_api(plan, {*known.undeclared}):
                raise Declined
            found = [*known.config, *await errors("declarations", "Declaration", known.undeclared)]
            known = known.updated(found, (), known.undeclared)
        if known.has_cycle_in(paths):
            return None
        await api.settle()
        return self._keep(program, known, round, plan.is_surveyed)

    async def _check_by_command(self, plan: _Plan, paths: set[str], round: Round) -> Findings | None:
        program, known = plan.program, self._known_in(plan)
        # Only a file that is left unchecked shows that tsc stopped early.
        paths = paths or set(program.structure.own[-1:])
        undeclared = known.undeclared | paths if known.types.keys() <= paths else frozenset()
        done = await round.command.check_some(program, paths, undeclared, traced=not plan.is_sure)
        if done.stopped_at:
            self.structure = done.structure if done.trace else program.structure
            return _findings_of(done, round)
        if not paths or done.is_unchecked or not await run_sync(done.saw, program):
            return None
        if done.info and not done.info.tells_progress:  # it has printed the stored errors too
            known = KnownErrors()
            program = await run_sync(
                Program.read, Structure(done.info, program.structure.trace), self._hash_of, program
            )
        known = _updated(known, done, paths, undeclared, round)
        if known.has_cycle_in(paths):
            return None
        if self._api and self._api.pids():
            with self._api.attempt():
                await self._api.settle()
        return self._keep(program, known, round, plan.is_surveyed)

    async def _report_first_errors(
        self, api: ResidentNative, plan: _Plan, visible: set[str], round: Round
    ) -> None:
        """They are real errors, so the guess at where to look can make this list short, but not wrong."""
        program, edited = plan.program, sorted(visible & plan.program.sources.keys())
        deadline = time.monotonic() + _TIME_FOR_FIRST_ERRORS * self._cold_seconds
        if any([await api.errors("Syntactic", program, path) for path in edited]):
            return
        found: list[Diagnostic] = []
        for group in (_likely_users(plan, edited), edited):
            for path in group:
                errors = [
                    round.found("types", path, each) for each in await api.errors("Semantic", program, path)
                ]
                if len(errors) > len(self._errors.types.get(path, ())):
                    round.report_early(found := [*found, *(each.diagnostic for each in errors)])
                    break
                if time.monotonic() > deadline:
                    break

    def _known_in(self, plan: _Plan) -> KnownErrors:
        return self._errors.among(plan.program.versions) if plan.is_surveyed else self._errors

    def _keep(
        self, program: Program, errors: KnownErrors, round: Round, is_surveyed: bool = True
    ) -> Findings:
        self.structure, self._errors = program.structure, errors
        self._program = program if errors.belong_to_files else None
        self._changed, self._must_survey = set(), False
        if is_surveyed:
            self._inputs = frozenset(round.job.snapshot)
        return Findings(errors.staged())


def _updated(
    known: KnownErrors, done: Compiled, checked: Collection[str], declared: Collection[str], round: Round
) -> KnownErrors:
    found = [round.found(*each) for each in done.errors]
    typed = known.updated((each for each in found if each.stage != "declarations"), checked, None)
    # tsc gets to the declarations only if it has printed no type error.
    return typed if typed.types else known.updated(found, checked, declared)


def _findings_of(done: Compiled, round: Round) -> Findings:
    return Findings([(each[0], round.found(*each).diagnostic) for each in done.errors], done.stopped_at)


def _likely_users(plan: _Plan, edited: list[str]) -> Iterator[str]:
    """The dependents that mention a changed name: direct ones first, and of those the smallest."""
    program, structure = plan.program, plan.program.structure
    names = {name for path in edited if (edit := plan.edits[path]) for name in edit.touched_names}
    mention = re.compile(rf"(?:{'|'.join(map(re.escape, names))})(?![\w$])")
    direct = {user for path in edited for user in structure.importers.get(path, ())}
    users = [path for path in structure.with_dependents(edited)[len(edited) :] if path in program.sources]
    users.sort(key=lambda path: (path not in direct, program.sources[path].size))
    return (path for path in islice(users, _MOST_SEARCHED) if mention.search(program.sources[path].text))
