"""`--noEmit --incremental` with its state in the cache: for TypeScript 7, vue-tsc and old versions."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.process import Child, Finished, ProcessError
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.buildinfo import BuildInfo
from lidar_engine.tools.typescript.early_errors import EarlyErrors
from lidar_engine.tools.typescript.findings import Findings, Stage, TscChecker
from lidar_engine.tools.typescript.hidden_effects import HiddenEffects
from lidar_engine.tools.typescript.output import Printed, read_errors, read_failed_lookups
from lidar_engine.tools.typescript.references import BuiltReferences
from lidar_engine.tools.typescript.signatures import SignatureBuild

# A module, a type library or a file was not found.
_NOT_FOUND = frozenset({2307, 2688, 2732, 2792, 2875, 2882, 6053, 7016})
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
# The native compiler keeps most of what it allocates, yet a warm run spends nearly half its time
# looking for garbage. This has it look only when it holds half the machine's memory.
_LAZY_COLLECTOR = {
    "GOGC": "off",
    "GOMEMLIMIT": str(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2),
}


@asynccontextmanager
async def _side_tasks() -> AsyncIterator[TaskGroup]:
    """They end with the block, whose own error comes out as it is."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


class _ConfigState:
    """What is kept for one config between runs."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.path = folder / "check.json"
        self.signatures = SignatureBuild(folder)
        self.early_errors = EarlyErrors(folder)
        self.hidden_effects = HiddenEffects()
        self.info: BuildInfo | None = None
        self.settings: object = None
        self.not_found: set[tuple[str | None, str]] = set()
        self.failed_lookups: list[str] = []


class IncrementalTsc(TscChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._states = {
            config: _ConfigState(setup.cache / str(number)) for number, config in enumerate(self.configs)
        }
        self._references = BuiltReferences(setup, self.options.version)
        self._native = self.spec.tool == "tsc" and self.options.version[:1] in tuple("789")

    async def close(self) -> None:
        for state in self._states.values():
            state.signatures.stop()

    async def check_config(self, config: str, job: Job) -> Findings:
        state = self._states[config]
        involved = configs.with_references(
            [config] if config else [], lambda path: configs.load(path, read_source)
        )
        changed = {os.path.normpath(self.setup.root / path) for path in job.changed or ()}
        target, upstream_reads = config, list[str]()
        if len(involved) > 1:
            unchecked = ["--noCheck"] if self._native else []
            target, upstream_reads = await self._references.prepare(
                involved, job.snapshot, lambda arguments: self._run(job, [*arguments, *unchecked])
            )
            changed |= {path for path in (state.info.files if state.info else ()) if self._is_mirrored(path)}
        command = [*(["-p", target] if target else []), *self.options.flags]

        strips_internals = any(each.options.get("stripInternal") for each in involved[-1:])
        warm = not job.environment_changed and state.settings == involved
        state.settings, before = involved, state.info
        async with _side_tasks() as tasks:
            if warm and self._native and process.usable_cores() <= 2:
                # Side by side they would take as long in all, and the first errors twice as long.
                await self._report_first_errors(config, changed, command, job)
            elif warm and self._native:
                tasks.start_soon(self._report_first_errors, config, changed, command, job)
            warm = warm and await self._prepare_warm(state, changed, strips_internals)
            errors = await self._compile(state, command, job, cold=not warm)
        files = state.info.files if state.info else {}
        moved = await anyio.to_thread.run_sync(state.hidden_effects.globals_came_or_went, files)
        if warm and (moved or not (state.info and before) or state.info.reshapes_globals(before)):
            errors = await self._compile(state, command, job, cold=True)
        elif warm and state.info and before and (stranded := state.info.cut_off(before, changed)):
            state.info.void_signatures(stranded, as_edited=True)
            errors = await self._compile(state, command, job, cold=False)
        if self._native and state.info:
            if state.signatures.is_wanted(state.info):
                self._sign(state, command, job)
            await anyio.to_thread.run_sync(state.early_errors.note, state.info, changed)

        not_found = {(error.file, error.message) for error in errors if error.code in _NOT_FOUND}
        if not_found != state.not_found or not warm or any(map(os.path.exists, state.failed_lookups)):
            traced = not_found and await self._run(
                job, ["--noEmit", "--listFilesOnly", "--traceResolution", *command]
            )
            state.not_found, state.failed_lookups = not_found, read_failed_lookups(traced) if traced else []
        findings = self._in_stages(config, errors, state.info)
        findings.accessed = self._accessed(state, involved, upstream_reads)
        findings.program = state.info.files if state.info else ()
        return findings

    async def _prepare_warm(self, state: _ConfigState, changed: set[str], strips_internals: bool) -> bool:
        """False if the state can't be trusted after these changes."""
        if state.hidden_effects.globals_edited(changed) or state.info is None:
            return False
        for path in changed - state.info.files.keys():
            # tsc does not notice when an import without types starts or stops leading anywhere.
            came_or_went = path in state.failed_lookups or not os.path.exists(path)
            if path.endswith("/package.json") or (path.endswith(_JAVASCRIPT) and came_or_went):
                return False
        await state.signatures.hand_over(state.info, changed)
        unsure = state.hidden_effects.hidden_by_declarations(changed, strips_internals)
        unsure |= changed & state.signatures.unspellable
        # From its second edit on, a JSON file has a signature that never changes.
        unsure |= {path for path in changed if path.endswith(".json")}
        if unsure:
            state.info.void_signatures(unsure)
        return True

    async def _compile(
        self, state: _ConfigState, command: Sequence[str], job: Job, cold: bool
    ) -> list[Printed]:
        if cold:
            state.path.unlink(missing_ok=True)
            if self._native:
                self._sign(state, command, job)
        errors = await self._errors(state.path, command, job)
        state.info = BuildInfo.read(state.path)
        if state.info is None and not errors:
            raise ProcessError("ended without checking anything")
        if cold and state.info:
            await state.signatures.hand_over(state.info, None)
        return errors

    async def _report_first_errors(
        self, config: str, changed: set[str], command: Sequence[str], job: Job
    ) -> None:
        state = self._states[config]
        # Whatever goes wrong here, the whole run says so.
        with suppress(ProcessError, OSError):
            if state.info and state.early_errors.prepare(state.info, changed):
                errors = await self._errors(state.early_errors.state, command, job)
                staged = self._in_stages(config, errors, BuildInfo.read(state.early_errors.state)).staged
                if found := [error for stage, error in staged if stage == "types"]:
                    job.report_early(Run.partial(found, "some users of the edited files are checked"))

    async def _errors(self, state: Path, command: Sequence[str], job: Job) -> list[Printed]:
        keep_state = ["--noEmit", "--incremental", "--tsBuildInfoFile", str(state)]
        exact = ["--assumeChangesOnlyAffectDirectDependencies", "false"]
        # Ours go first, where a flag that lacks its value can't swallow --noEmit.
        return read_errors(await self._run(job, [*keep_state, *exact, *command]))

    def _sign(self, state: _ConfigState, command: Sequence[str], job: Job) -> None:
        def spawn(arguments: Sequence[str]) -> Child:
            return Child(
                [*self.spec.argv, *command, *arguments], cwd=self.setup.cwd, env=self.environment(job)
            )

        state.signatures.start(spawn)

    async def _run(self, job: Job, arguments: Sequence[str]) -> Finished:
        argv = [*self.spec.argv, "--pretty", "false", *arguments]
        return await self.execute(job, argv)

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        return _LAZY_COLLECTOR | super().environment(job, **extra)

    def _is_mirrored(self, path: str) -> bool:
        return is_within(path, self._references.folder)

    def _in_stages(self, config: str, errors: list[Printed], info: BuildInfo | None) -> Findings:
        paths = [error.file and os.path.normpath(self.setup.cwd / error.file) for error in errors]
        places = [(path or "", error.code) for path, error in zip(paths, errors, strict=True)]
        typed, declared = (info.type_errors(), info.declaration_errors()) if info else (set(), set())
        stopped = bool(errors) and not (typed | declared).intersection(places)
        if info and info.tells_progress:
            stopped = stopped and (info.has_unchecked_files or bool(typed))
        findings = Findings(stopped_at="setup" if stopped else None)
        for (path, code), error in zip(places, errors, strict=True):
            stage: Stage = "declarations" if (path, code) in declared else "types"
            if not info or path not in info.files:
                stage = "config"
            elif stopped:
                stage = findings.stopped_at = "syntax"
            at, message = error.at, error.message.replace(str(self._references.folder), "")
            if self._is_mirrored(path):
                path, at = config, (1, 1)
            findings.staged.append((stage, self.diagnostic(config, stage, path, at, code, message)))
        return findings

    def _accessed(
        self, state: _ConfigState, involved: list[configs.TsConfig], upstream_reads: list[str]
    ) -> AccessedPaths:
        program = [*state.info.manifests, *state.info.files] if state.info else []
        files = [*(path for config in involved for path in config.chain), *program, *upstream_reads]
        roots = [root for config in involved for root in config.roots()]
        inside = tuple(f"{root}/" for root in roots)
        folders = {
            os.path.dirname(path)
            for path in program
            if path.startswith(inside) and "/node_modules/" not in path
        }
        for folder in list(folders):
            while (folder := os.path.dirname(folder)).startswith(inside):
                folders.add(folder)
        folders.update(filter(os.path.isdir, roots))
        above = (self.setup.cwd, *self.setup.cwd.parents)
        folders.update(filter(os.path.isdir, (f"{up}/node_modules/@types" for up in above)))
        return AccessedPaths(files, sorted(folders), state.failed_lookups)
