"""Runs Maven, and makes sure that it recompiles what an edit can have changed."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.core.model import Run, Snapshot
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.jvm import javac
from lidar_engine.ecosystems.jvm.coverage import Compilation, Coverage
from lidar_engine.tools.maven.log import CompilerStep, read_steps
from lidar_engine.tools.maven.reactor import MavenModule, read_reactor, upstream_of

# Plug-ins that are often bound to an early phase, and that rewrite files or are no compile check.
_SKIPPED = """spotless.apply.skip spotless.check.skip formatter.skip fmt.skip impsort.skip sort.skip
    prettier.skip spring-javaformat.skip license.skip flatten.skip checkstyle.skip skip.installnodenpm
    skip.npm skip.installyarn skip.yarn"""
_FLAGS = (
    "--batch-mode",
    "--fail-at-end",
    "--threads=1",
    "-Dstyle.color=never",
    "-Dorg.slf4j.simpleLogger.log.org.apache.maven=info",  # even with -q in .mvn/maven.config
    "-Dorg.slf4j.simpleLogger.showDateTime=false",
    "-Dorg.slf4j.simpleLogger.showThreadName=false",
    # Only through this entry point does javac read JDK_JAVAC_OPTIONS. The property was renamed in 3.13.
    "-Dmaven.compiler.forceJavacCompilerUse=true",
    "-Dmaven.compiler.forceLegacyJavacApi=true",
    "-Dkotlin.compiler.daemon=false",
    *(f"-D{name}=true" for name in _SKIPPED.split()),
)
# javac prints past Maven, whose older plug-ins lose some messages and run others together.
_APPENDED = {
    "JDK_JAVAC_OPTIONS": " ".join((*javac.NO_LIMITS, "-Xstdout", "/dev/stdout")),
    "_JAVA_OPTIONS": "-Duser.language=en -Duser.country=US",  # wins over any other setting
    "MAVEN_OPTS": "-XX:TieredStopAtLevel=1",  # starts sooner
}

# A module's main sources (False) or its test sources (True).
_Unit = tuple[MavenModule, bool]


@dataclass(frozen=True, slots=True)
class MavenOptions:
    pom: str


class MavenChecker(Checker[MavenOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._coverage = Coverage()
        self._compiled: dict[_Unit, int] = {}  # the fingerprint at which each last compiled without errors

    async def check(self, job: Job) -> Run:
        modules = read_reactor(self.options.pom, lambda path: read_source(self.setup.root / path))
        files = _files_by_unit(modules, job.snapshot)
        fingerprints = _fingerprints(modules, files, job.snapshot)
        if job.environment_changed:
            self._compiled.clear()
        outdated = [unit for unit, now in fingerprints.items() if self._compiled.get(unit) != now]
        for unit in outdated:
            self._compiled.pop(unit, None)
            await anyio.to_thread.run_sync(self._force_compilation, unit)

        environment = self.environment(job)
        environment |= {
            name: f"{environment.get(name, '')} {more}".strip() for name, more in _APPENDED.items()
        }
        done = await process.run([*self.spec.argv, *_FLAGS], cwd=self.setup.cwd, env=environment)

        compilations = []
        failed: set[_Unit] = set()
        given: set[str] = set()
        for step in read_steps(done, self.setup.relative):
            units = [(module, step.is_test) for module in modules if module.artifact == step.artifact]
            sources = {path for unit in units for path in files[unit] if path.endswith(step.extension)}
            for unit in () if step.skipped else units:
                given.update(self._given_to(step, unit, modules, sources))
            sources.update(found.file for found in step.diagnostics)
            compilations.append(Compilation(sources, step.diagnostics, step.up_to_date))
            if compilations[-1].errors:
                failed.update(units)
            self._compiled |= {unit: fingerprints[unit] for unit in units if unit in fingerprints}
        for unit in failed:
            self._compiled.pop(unit, None)
        run = self._coverage.settle(compilations, job.snapshot, succeeded=done.status == 0)
        return replace(run, checked=self.checked.among(given))

    def _given_to(
        self, step: CompilerStep, unit: _Unit, modules: list[MavenModule], candidates: set[str]
    ) -> list[str]:
        """The absolute paths of a compiler's sources: by its own list, else by the folders in the POMs."""
        if step.extension == ".java" and (lists := list(self._input_lists(unit))):
            return [path for each in lists for path in (read_source(each) or "").splitlines()]
        module = unit[0]
        parents = (other for other in upstream_of(module, modules) if not other.compiles)
        named = (folder for each in (module, *parents) for folder in each.source_folders)
        home = self.setup.root / module.folder
        folders = tuple(f"{os.path.normpath(home / f)}/" for f in ("src/main/java", "src/test/java", *named))
        paths = (f"{self.setup.root}/{path}" for path in candidates)
        return [path for path in paths if path.startswith(folders)]

    def _input_lists(self, unit: _Unit) -> Iterator[Path]:
        module, is_test = unit
        status = self.setup.root / module.folder / module.target / "maven-status/maven-compiler-plugin"
        return status.glob(f"{'testCompile' if is_test else 'compile'}/*/inputFiles.lst")

    def _force_compilation(self, unit: _Unit) -> None:
        """Maven goes by file times, and says nothing about a module that the user's own build compiled."""
        for listed in list(self._input_lists(unit)):
            listed.unlink(missing_ok=True)  # one that exists is not always brought up to date
        module, is_test = unit
        home = (self.setup.root / module.folder).resolve()
        output = (home / (module.test_classes if is_test else module.classes)).resolve()
        for folder, _, names in os.walk(output):
            for path in (Path(folder, name) for name in names if name.endswith(".class")):
                with contextlib.suppress(FileNotFoundError):
                    if is_within(output, home / "target"):
                        path.unlink()
                    else:  # not ours to delete, but looking old is enough
                        os.utime(path, (1, 1))


def _files_by_unit(modules: list[MavenModule], snapshot: Snapshot) -> defaultdict[_Unit, list[str]]:
    innermost_first = sorted(modules, key=lambda module: -len(module.folder))
    files = defaultdict(list)
    for path in snapshot:
        if owner := next((module for module in innermost_first if is_within(path, module.folder)), None):
            files[owner, owner.is_test(path)].append(path)
    return files


def _fingerprints(
    modules: list[MavenModule], files: defaultdict[_Unit, list[str]], snapshot: Snapshot
) -> dict[_Unit, int]:
    """Of all that each compilation can depend on."""
    own = {
        unit: hash(frozenset((path, snapshot[path]) for path in files[unit]))
        for module in modules
        for unit in ((module, False), (module, True))
    }
    # Sources outside every compiling module may be shared by any of them.
    shared = [module for module in modules if not module.compiles]
    fingerprints = {}
    for module in modules:
        if module.compiles:
            others = tuple(
                own[m, test] for m in (*upstream_of(module, modules), *shared) for test in (False, True)
            )
            fingerprints[module, False] = hash((others, own[module, False]))
            fingerprints[module, True] = hash((others, own[module, False], own[module, True]))
    return fingerprints
