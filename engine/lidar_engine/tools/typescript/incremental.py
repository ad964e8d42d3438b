"""TypeScript 7, vue-tsc and old versions: one config after the other, each with its state in the cache."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.process import Child, Finished
from lidar_engine.tools.typescript import configs
from lidar_engine.tools.typescript.accessed import accessed_paths
from lidar_engine.tools.typescript.analysis.outline import jsx_names
from lidar_engine.tools.typescript.api import KNOWN_VERSIONS
from lidar_engine.tools.typescript.command import TscCommand
from lidar_engine.tools.typescript.config_run import ConfigRun
from lidar_engine.tools.typescript.configs import TsConfig
from lidar_engine.tools.typescript.early_errors import early_errors
from lidar_engine.tools.typescript.findings import Findings, Stage, TscChecker
from lidar_engine.tools.typescript.known_errors import Found
from lidar_engine.tools.typescript.output import Printed
from lidar_engine.tools.typescript.program import version_hash
from lidar_engine.tools.typescript.recheck import Rechecker
from lidar_engine.tools.typescript.references import BuiltReferences
from lidar_engine.tools.typescript.resident_native import ResidentNative
from lidar_engine.tools.typescript.structure import Structure

# The native compiler keeps most of what it allocates, yet a warm run spends nearly half its time
# looking for garbage. This has it look only when it holds half the machine's memory.
_LAZY_COLLECTOR = {
    "GOGC": "off",
    "GOMEMLIMIT": str(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2),
}
# A trace takes about a kilobyte for each import.
_MOST_OUTPUT = 8 * process.MAX_OUTPUT_BYTES
_JSX_OPTIONS = ("jsxFactory", "jsxFragmentFactory", "reactNamespace")


@dataclass(slots=True)
class _ConfigState:
    """What is kept for one config between runs."""

    rechecker: Rechecker
    # The projects that it refers to, and then the config itself.
    involved: list[TsConfig] = field(default_factory=list)
    accessed: AccessedPaths = field(default_factory=AccessedPaths)
    accessed_by: Structure | None = None

    @property
    def has_references(self) -> bool:
        return len(self.involved) > 1


class IncrementalTsc(TscChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        version = self.options.version
        self._is_native = self.spec.tool == "tsc" and version.startswith(("7", "8", "9"))
        # The API takes a config as it is, with no flags.
        has_api = self._is_native and KNOWN_VERSIONS.fullmatch(version) and not self.options.flags
        self._states: dict[str, _ConfigState] = {}
        for config in self.configs:
            api = ResidentNative(config, version) if has_api else None
            self._states[config] = _ConfigState(Rechecker(version_hash(self._is_native), api))
        self._references = BuiltReferences(setup, version)

    async def close(self) -> None:
        for state in self._states.values():
            state.rechecker.invalidate()

    def resident_pids(self) -> Sequence[int]:
        pids = []
        for state in self._states.values():
            pids += state.rechecker.pids()
        return pids

    async def use_pause(self) -> None:
        for state in self._states.values():
            await state.rechecker.make_outlines()

    async def check_config(self, config: str, job: Job) -> Findings:
        state = self._states[config]
        changed = {os.path.normpath(f"{self.setup.root}/{path}") for path in job.changed or ()}
        self._load_settings(config, changed, job)
        target, upstream_reads = config, list[str]()
        launch = nearest = None
        if state.has_references:
            build = partial(self._build_reference, job)
            target, upstream_reads = await self._references.prepare(state.involved, job.snapshot, build)
            changed.update(filter(self._is_mirrored, state.rechecker.files))
        else:
            launch = partial(self._start_api, job)
            if state.rechecker.structure is None:
                nearest = await self.nearest_result(job)

        async with early_errors(job) as early:
            run = ConfigRun(
                command=self._command(config, target, job),
                launch=launch,
                job=job,
                root=str(self.setup.root),
                folder=os.path.dirname(config),
                changed=changed,
                jsx_names=self._jsx_names(state),
                found=partial(self._found, config),
                early=early,
                reports_both_stages=self._reports_both_stages(state),
                nearest=nearest,
            )
            findings = await state.rechecker.check(run)

        structure = state.rechecker.structure
        if structure is not state.accessed_by or structure is None or state.has_references:
            state.accessed = accessed_paths(structure, state.involved, upstream_reads, self.setup.cwd)
            state.accessed_by = structure
        findings.accessed = state.accessed
        if structure is not None:
            findings.program = structure.own
        return findings

    def _load_settings(self, config: str, changed: set[str], job: Job) -> None:
        """Reads the configs again if they may have changed. If they have, all files are checked."""
        state = self._states[config]
        is_setting = any(path.endswith(".json") or path not in state.rechecker.files for path in changed)
        if state.involved and not is_setting and not job.environment_changed:
            return
        involved = []
        if config:
            involved = configs.with_references([config], partial(configs.load, read=read_source))
        settings = {path for path in changed if path.endswith("/package.json")}
        for each in involved:
            settings.update(each.chain)
        if job.environment_changed or settings & changed or involved != state.involved:
            state.rechecker.invalidate()
        state.involved = involved

    def _command(self, config: str, target: str, job: Job) -> TscCommand:
        """`target` is the config, or its wrapper."""
        arguments = list(self.options.flags)
        if target:
            arguments = ["-p", target, *arguments]
        state_file = self.setup.cache / f"{self.configs.index(config)}.tsbuildinfo"
        return TscCommand(partial(self._run, job), self.setup.cwd, state_file, arguments)

    def _reports_both_stages(self, state: _ConfigState) -> bool:
        if not self._is_native or not self.options.version.startswith("7.0."):
            return False
        options = state.involved[-1].options if state.involved else {}
        return not (options.get("composite") or options.get("incremental"))

    def _jsx_names(self, state: _ConfigState) -> frozenset[str]:
        factories = list(self.options.flags)
        for config in state.involved[-1:]:
            factories += (str(config.options.get(name, "")) for name in _JSX_OPTIONS)
        return jsx_names(" ".join(factories))

    async def _build_reference(self, job: Job, arguments: Sequence[str]) -> Finished:
        """The referenced project's own checker reports its errors."""
        if self._is_native:
            arguments = [*arguments, "--noCheck"]
        return await self._run(job, arguments)

    async def _run(self, job: Job, arguments: Sequence[str]) -> Finished:
        argv = [*self.spec.argv, "--pretty", "false", *arguments]
        env = _LAZY_COLLECTOR | self.environment(job)
        return await process.run(argv, cwd=self.setup.cwd, env=env, limit=_MOST_OUTPUT)

    def _start_api(self, job: Job) -> Child:
        argv = [*self.spec.argv, "--api", "--async", "--cwd", str(self.setup.cwd)]
        return Child(argv, cwd="/", env=self.environment(job))

    def _is_mirrored(self, path: str) -> bool:
        return is_within(path, self._references.folder)

    def _found(self, config: str, stage: Stage, path: str, error: Printed) -> Found:
        file, at = error.file, error.at
        if self._is_mirrored(path):
            file, at = config, (1, 1)
        message = error.message.replace(str(self._references.folder), "")
        diagnostic = self.diagnostic(config, stage, file, at, error.code, message, error.related)
        return Found(stage, path, diagnostic)
