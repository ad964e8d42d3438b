"""TypeScript 7, vue-tsc and old versions: one config after the other, each with its state in the cache."""

import os
from collections.abc import Sequence

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.node.reads import AccessedPaths
from lidar_engine.process import Child, Finished
from lidar_engine.tools.typescript import configs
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


class _ConfigState:
    """What is kept for one config between runs."""

    def __init__(self, rechecker: Rechecker) -> None:
        self.rechecker = rechecker
        self.involved: list[TsConfig] = []
        self.accessed = AccessedPaths()
        self.accessed_by: Structure | None = None


class IncrementalTsc(TscChecker):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        version = self.options.version
        self._native = self.spec.tool == "tsc" and version[:1] in tuple("789")
        # The API takes a config as it is, with no flags.
        has_api = self._native and KNOWN_VERSIONS.fullmatch(version) and not self.options.flags
        self._states = {
            config: _ConfigState(
                Rechecker(version_hash(self._native), ResidentNative(config, version) if has_api else None)
            )
            for config in self.configs
        }
        self._references = BuiltReferences(setup, version)

    async def close(self) -> None:
        for state in self._states.values():
            state.rechecker.invalidate()

    def resident_pids(self) -> Sequence[int]:
        return [pid for state in self._states.values() for pid in state.rechecker.pids()]

    async def check_config(self, config: str, job: Job) -> Findings:
        state = self._states[config]
        changed = {os.path.normpath(f"{self.setup.root}/{path}") for path in job.changed or ()}
        self._load_settings(config, changed, job)
        target, upstream_reads = config, list[str]()
        if has_references := len(state.involved) > 1:
            unchecked = ["--noCheck"] if self._native else []
            target, upstream_reads = await self._references.prepare(
                state.involved, job.snapshot, lambda arguments: self._run(job, [*arguments, *unchecked])
            )
            changed.update(filter(self._is_mirrored, state.rechecker.files))
        arguments = [*(["-p", target] if target else []), *self.options.flags]
        buildinfo = self.setup.cache / f"{self.configs.index(config)}.tsbuildinfo"
        options = state.involved[-1].options if state.involved else {}
        named = " ".join([*self.options.flags, *(str(options.get(name, "")) for name in _JSX_OPTIONS)])
        is_first = state.rechecker.structure is None and not has_references
        nearest = await self.nearest_result(job) if is_first else None
        async with early_errors(job) as early:
            run = ConfigRun(
                command=TscCommand(lambda words: self._run(job, words), self.setup.cwd, buildinfo, arguments),
                launch=None if has_references else lambda: self._start_api(job),
                job=job,
                root=str(self.setup.root),
                folder=os.path.dirname(config),
                changed=changed,
                jsx_names=jsx_names(named),
                found=lambda stage, path, error: self._found(config, stage, path, error),
                early=early,
                nearest=nearest,
            )
            findings = await state.rechecker.check(run)
        structure = state.rechecker.structure
        if structure is not state.accessed_by or structure is None or has_references:
            state.accessed = self._accessed(structure, state.involved, upstream_reads)
            state.accessed_by = structure
        findings.accessed, findings.program = state.accessed, structure.own if structure else ()
        return findings

    def _load_settings(self, config: str, changed: set[str], job: Job) -> None:
        state = self._states[config]
        is_setting = any(path.endswith(".json") or path not in state.rechecker.files for path in changed)
        if state.involved and not is_setting and not job.environment_changed:
            return
        involved = configs.with_references(
            [config] if config else [], lambda path: configs.load(path, read_source)
        )
        chains = {path for each in involved for path in each.chain}
        is_manifest = any(path.endswith("/package.json") or path in chains for path in changed)
        if job.environment_changed or is_manifest or involved != state.involved:
            state.rechecker.invalidate()
        state.involved = involved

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
        file, at = (config, (1, 1)) if self._is_mirrored(path) else (error.file, error.at)
        message = error.message.replace(str(self._references.folder), "")
        return Found(
            stage, path, self.diagnostic(config, stage, file, at, error.code, message, error.related)
        )

    def _accessed(
        self, structure: Structure | None, involved: list[TsConfig], upstream_reads: list[str]
    ) -> AccessedPaths:
        listed = [*structure.info.manifests, *structure.files] if structure else []
        program = [path for path in listed if "/" in path]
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
        if structure is None:
            return AccessedPaths(files, sorted(folders))
        return AccessedPaths(
            [*files, *structure.trace.found], sorted(folders), structure.trace.failed_lookups
        )
