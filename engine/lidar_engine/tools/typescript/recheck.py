"""Keeps one config's errors up to date, by checking what each change can reach in the quickest way."""

import math
import time
from collections.abc import Collection
from dataclasses import replace

import anyio
from anyio.to_thread import run_sync

from lidar_engine.checking.checker import NearestResult
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.tasks import plain_task_group
from lidar_engine.tools.typescript.analysis.graph import Outlines
from lidar_engine.tools.typescript.analysis.reach import Reach
from lidar_engine.tools.typescript.api_check import ApiCheck, suits_the_api
from lidar_engine.tools.typescript.api_survey import survey_by_api
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.change import ProgramChange
from lidar_engine.tools.typescript.command import Compiled
from lidar_engine.tools.typescript.config_run import ConfigRun
from lidar_engine.tools.typescript.findings import Findings
from lidar_engine.tools.typescript.known_errors import KnownErrors
from lidar_engine.tools.typescript.nearest import plan_from
from lidar_engine.tools.typescript.plan import RecheckPlan, RecheckWork
from lidar_engine.tools.typescript.program import Hash, Program
from lidar_engine.tools.typescript.resident_native import ResidentNative
from lidar_engine.tools.typescript.structure import Structure
from lidar_engine.tools.typescript.type_questions import follow_to_the_end, retyped_by_edits

# Before the command runs, the API may look for first errors for this share of a cold run's time.
_TIME_FOR_FIRST_ERRORS = 1 / 20
# Between runs, outlines may be made for so many cold runs' time in all. That bounds their memory too.
_TIME_FOR_OUTLINES = 2
_PAUSE_SECONDS = 0.1


class Rechecker:
    def __init__(self, hash_of: Hash, api: ResidentNative | None) -> None:
        self._hash_of, self._api = hash_of, api
        # As the latest run saw it, even one that stopped early.
        self.structure: Structure | None = None
        # As the last run left them that got to the end.
        self._program: Program | None = None
        self._errors = KnownErrors()
        self._inputs: Collection[str] = ()
        # What has happened since that run.
        self._changed: set[str] = set()
        self._must_survey = False
        self._outlines = Outlines(frozenset())
        self._cold_seconds = self._outlining_seconds = 0.0
        self._was_edited = False

    @property
    def files(self) -> Collection[str]:
        return self.structure.files if self.structure else ()

    def pids(self) -> list[int]:
        return self._api.pids() if self._api else []

    def invalidate(self) -> None:
        """Makes the next run check every file."""
        self._program = None
        self._end_api()

    async def check(self, run: ConfigRun) -> Findings:
        self._changed |= run.changed
        self._must_survey |= run.job.follows_dirty_run
        if run.jsx_names != self._outlines.jsx_names:
            self._outlines = Outlines(run.jsx_names)
        if self._program is None:
            self._end_api()  # it is told of no edit
        findings = None
        if self._program:
            findings = await self._check_changes(self._program, run)
        elif run.nearest:
            findings = await self._check_from(run.nearest, run)
        return findings or await self._check_all(run)

    async def make_outlines(self) -> None:
        """Spares a wide edit the parsing of its dependents. It waits until the program is being edited."""
        program = self._program
        if program is None or not self._was_edited:
            return
        await anyio.sleep(_PAUSE_SECONDS)  # the answer goes out first
        for path in self._outlines.lacking(program, program.sources):
            if self._outlining_seconds > _TIME_FOR_OUTLINES * self._cold_seconds:
                return
            started = time.monotonic()
            await run_sync(self._outlines.of, path, program, math.inf)
            self._outlining_seconds += time.monotonic() - started

    async def _check_all(self, run: ConfigRun) -> Findings:
        earlier, self._program = self._program, None
        started = time.monotonic()
        done = await run.command.check_all(traced=run.job.will_run_again)
        self._cold_seconds = time.monotonic() - started
        self.structure = await run_sync(lambda: done.structure)
        if done.stopped_at or self.structure is None or done.is_unchecked:
            return _findings_of(done, run)
        own = self.structure.own
        errors = await _with_declarations(_updated(KnownErrors(), done, own, own, run), self.structure, run)
        if not run.job.will_run_again or not self.structure.info.tells_progress:
            return _findings_in(errors, run)
        program = await run_sync(Program.read, self.structure, self._hash_of, earlier)
        findings = self._keep(program, errors, run, is_surveyed=True)
        await self._start_api(run)
        return findings

    async def _check_from(self, nearest: NearestResult, run: ConfigRun) -> Findings | None:
        """Checks what the edits since another tree's run can reach, and the files that had errors there."""
        started = time.monotonic()
        theirs = await run_sync(BuildInfo.read, nearest.cache / run.command.state.name)
        if theirs is None or not theirs.tells_progress:
            return None
        if (structure := await run.command.survey(theirs)) is None:
            return None
        self.structure, self._cold_seconds = structure, time.monotonic() - started
        now = await run_sync(Program.read, structure, self._hash_of, None)
        if (plan := await run_sync(plan_from, nearest, now, run.root)) is None:
            return None
        failing = {f"{run.root}/{found.file}" for found in nearest.run.diagnostics}
        # A run with errors may not have got to the declarations.
        self._errors = KnownErrors(undeclared=frozenset(structure.own if failing else ()))
        self._inputs = frozenset(run.job.snapshot)
        if findings := await self._check_plan(plan, run, also=failing & now.versions.keys()):
            await self._start_api(run)
        return findings

    async def _check_changes(self, before: Program, run: ConfigRun) -> Findings | None:
        """Returns None where all files have to be checked."""
        change = await run_sync(self._read_change, before, run)
        self._was_edited |= bool(change.edited)
        await self._announce(change)
        # The API checks the edited files on one core while the edits are followed on another.
        async with plain_task_group() as tasks:
            tasks.start_soon(self._check_edited_files, change, run)
            await anyio.lowlevel.checkpoint()
            reach = await run_sync(self._compare_and_follow, change)
        if (plan := await self._plan(change, run)) is None:
            self._end_api()
            return None
        await self._bring_api_to(plan, run)
        return await self._check_plan(plan, run, reach=reach)

    def _compare_and_follow(self, change: ProgramChange) -> Reach | None:
        """Returns the change's reach up to its first doubts, unless it starts with questions to tsc."""
        change.compare()
        if not change.keeps_structure or any(edit and edit.inferences for edit in change.edits.values()):
            return None
        reach = RecheckPlan.without_survey(change).reach(self._outlines, {}, self._cold_seconds)
        reach.follow()
        return reach

    def _read_change(self, before: Program, run: ConfigRun) -> ProgramChange:
        known = self._changed & before.versions.keys()
        new, others = [], set()
        for path in self._changed - known:
            name = path.removeprefix(f"{run.root}/")
            if name not in run.job.snapshot:
                others.add(path)
            elif name not in self._inputs:
                new.append(path)
        # A folder that an import has looked for may come with a new file.
        for path in new:
            others -= before.structure.trace.failed_lookups.keys() & upward(path)
        change = ProgramChange.read(before, known, new)
        change.has_other_events |= self._must_survey or bool(others)
        return change

    async def _announce(self, change: ProgramChange) -> None:
        if (api := self._running_api) is None:
            return
        if change.has_other_events or (change.moves_files and not api.can_reload):
            api.end()
            return
        with api.attempt():
            await api.announce(change)

    async def _check_edited_files(self, change: ProgramChange, run: ConfigRun) -> None:
        """For early errors. The API keeps what it finds, so the work is not done twice."""
        if (api := self._running_api) is None:
            return
        paths = [path for path in (*change.edited, *change.created) if path in api.versions]
        check = ApiCheck(api, change.before.with_sources(change.sources | change.created), self._errors, run)
        with api.attempt():
            if not await check.syntax_errors(paths):
                await check.type_errors(paths)

    async def _plan(self, change: ProgramChange, run: ConfigRun) -> RecheckPlan | None:
        before = change.before
        if change.keeps_structure:
            return RecheckPlan.without_survey(change)
        if self._errors.depend_on_imports_order:
            return None
        program = await self._survey_by_api(change) or await self._survey_by_command(change, run)
        if program is None:
            return None
        self.structure = program.structure
        return RecheckPlan(before, program, change.edits_in(program))

    async def _survey_by_api(self, change: ProgramChange) -> Program | None:
        if (api := self._running_api) and api.can_resolve:
            with api.attempt():
                return await survey_by_api(api, change)
        return None

    async def _survey_by_command(self, change: ProgramChange, run: ConfigRun) -> Program | None:
        guess = change.before.with_sources(change.sources)
        if (structure := await run.command.survey(guess.structure.info)) is None:
            return None
        if api := self._running_api:
            with api.attempt():
                await api.confirm_redirections(guess.structure, structure)
        return await run_sync(Program.read, structure, self._hash_of, guess)

    async def _check_plan(
        self, plan: RecheckPlan, run: ConfigRun, *, reach: Reach | None = None, also: Collection[str] = ()
    ) -> Findings | None:
        if reach is None:
            retyped = await retyped_by_edits(self._api, plan)
            reach = await run_sync(plan.reach, self._outlines, retyped, self._cold_seconds)
        await follow_to_the_end(self._api, reach, plan, self._cold_seconds)
        api = self._running_api
        work = plan.work(reach, self._errors, also, skips_libraries=bool(api and api.skips_libraries))
        if api and not work.needs_all and suits_the_api(api, plan, work.paths, work.known):
            with api.attempt():
                return await self._check_by_api(api, plan, work, run)
        elif api:
            check = ApiCheck(api, plan.program, work.known, run)
            with api.attempt():
                if not await check.syntax_errors(plan.edits):
                    await check.find_first_errors(work.paths, _TIME_FOR_FIRST_ERRORS * self._cold_seconds)
        if work.needs_all or plan.program.structure.is_ahead_of_state:
            return None
        return await self._check_by_command(plan, work, run)

    async def _check_by_api(
        self, api: ResidentNative, plan: RecheckPlan, work: RecheckWork, run: ConfigRun
    ) -> Findings | None:
        check = ApiCheck(api, plan.program, work.known, run)
        if found := await check.syntax_errors(work.paths if plan.is_surveyed else plan.edits):
            staged = [(each.stage, each.diagnostic) for each in (*work.known.config, *found)]
            return Findings(staged, stopped_at="syntax")
        known = await check.all_errors(plan, work)
        if known.has_cycle_in(work.paths):
            return None
        await api.settle()
        return self._keep(plan.program, known, run, is_surveyed=plan.is_surveyed)

    async def _check_by_command(
        self, plan: RecheckPlan, work: RecheckWork, run: ConfigRun
    ) -> Findings | None:
        program, known = plan.program, work.known
        # Only a file that is left unchecked shows that tsc stopped early.
        paths = set(work.paths or program.structure.own[-1:])
        undeclared = known.undeclared | paths if known.types.keys() <= paths else frozenset()
        done = await run.command.check_some(program, paths, undeclared, traced=not plan.is_sure)
        if done.stopped_at:
            self.structure = done.structure if done.trace else program.structure
            return _findings_of(done, run)
        if not paths or done.is_unchecked or not await run_sync(done.saw, program):
            return None
        known = _updated(known, done, paths, undeclared, run)
        if known.has_cycle_in(paths):
            return None
        known = await _with_declarations(known, program.structure, run)
        if api := self._running_api:
            with api.attempt():
                await api.settle()
        return self._keep(program, known, run, is_surveyed=plan.is_surveyed)

    def _keep(self, program: Program, errors: KnownErrors, run: ConfigRun, *, is_surveyed: bool) -> Findings:
        self.structure, self._errors = program.structure, errors
        self._program = program if errors.belong_to_files else None
        self._changed, self._must_survey = set(), False
        if is_surveyed:
            self._inputs = frozenset(run.job.snapshot)
        return _findings_in(errors, run)

    @property
    def _running_api(self) -> ResidentNative | None:
        return self._api if self._api and self._api.pids() else None

    def _end_api(self) -> None:
        if self._api:
            self._api.end()

    async def _bring_api_to(self, plan: RecheckPlan, run: ConfigRun) -> None:
        """Afterwards, the API runs only if it holds the planned program."""
        if (api := self._api) is None:
            return
        is_edited_here = any(is_within(path, run.folder) for path in plan.edits)
        if run.launch is None or not (api.is_wanted or is_edited_here):
            api.end()
            return
        with api.attempt():
            await api.bring_to(plan.program, run.launch)

    async def _start_api(self, run: ConfigRun) -> None:
        """Readies the API for the next edit, after the command has checked the program."""
        program, api = self._program, self._api
        if program is None or api is None or run.launch is None or not api.is_wanted:
            return
        with api.attempt():
            if not api.holds(program):
                await api.bring_to(program, run.launch)
                await api.prove(program, self._errors)
            await api.settle()


def _updated(
    known: KnownErrors, done: Compiled, checked: Collection[str], declared: Collection[str], run: ConfigRun
) -> KnownErrors:
    found = [run.found(*each) for each in done.errors]
    typed = known.updated((each for each in found if each.stage != "declarations"), checked, None)
    # tsc gets to the declarations only if it has printed no type error.
    return typed if typed.types else known.updated(found, checked, declared)


async def _with_declarations(known: KnownErrors, structure: Structure, run: ConfigRun) -> KnownErrors:
    """Adds the errors in declarations that the project's command gives, and ours has hidden."""
    if not (run.reports_both_stages and known.types and structure.info.checks_declarations):
        return known
    done = await run.command.check_declarations()
    found = list(known.config)
    for stage, path, error in done.errors:
        if stage == "declarations":
            found.append(run.found(stage, path, error))
    return replace(known, declarations={}).updated(found, (), declared=known.undeclared)


def _findings_in(errors: KnownErrors, run: ConfigRun) -> Findings:
    return Findings(
        errors.staged(both_stages=run.reports_both_stages), has_both_stages=run.reports_both_stages
    )


def _findings_of(done: Compiled, run: ConfigRun) -> Findings:
    staged = [(stage, run.found(stage, path, error).diagnostic) for stage, path, error in done.errors]
    return Findings(staged, done.stopped_at)
