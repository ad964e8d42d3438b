"""Runs Maven in a mirror, and makes sure that it recompiles what an edit can have changed."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.in_mirror import InMirror
from lidar_engine.core.model import Run
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.jvm import javac, reads
from lidar_engine.ecosystems.jvm.coverage import Compilation, Coverage
from lidar_engine.tools.maven import units
from lidar_engine.tools.maven.first_errors import FirstErrors, JavacCall, repeatable_call
from lidar_engine.tools.maven.log import CompilerStep, read_steps
from lidar_engine.tools.maven.reactor import MavenModule, read_reactor
from lidar_engine.tools.maven.units import Unit

# Plug-ins that are often bound to an early phase, and that rewrite files or are no compile check.
_SKIPPED = """spotless.apply.skip spotless.check.skip formatter.skip fmt.skip impsort.skip sort.skip
    prettier.skip spring-javaformat.skip license.skip flatten.skip checkstyle.skip skip.installnodenpm
    skip.npm skip.installyarn skip.yarn"""
SKIPPED_PLUGINS = tuple(f"-D{name}=true" for name in _SKIPPED.split())
_FLAGS = (
    "--batch-mode",
    "--fail-at-end",
    "--threads=1",
    "-Dstyle.color=never",
    "-Dorg.slf4j.simpleLogger.log.org.apache.maven=info",  # even with -q in .mvn/maven.config
    "-Dorg.slf4j.simpleLogger.log.org.apache.maven.plugin.compiler=debug",  # shows javac's options
    "-Dorg.slf4j.simpleLogger.showDateTime=false",
    "-Dorg.slf4j.simpleLogger.showThreadName=false",
    # Only through this entry point does javac read JDK_JAVAC_OPTIONS. The property was renamed in 3.13.
    "-Dmaven.compiler.forceJavacCompilerUse=true",
    "-Dmaven.compiler.forceLegacyJavacApi=true",
    "-Dkotlin.compiler.daemon=false",
    *SKIPPED_PLUGINS,
)
# javac prints past Maven, whose older plug-ins lose some messages and run others together.
_APPENDED = {
    "JDK_JAVAC_OPTIONS": " ".join((*javac.NO_LIMITS, "-Xstdout", "/dev/stdout")),
    "_JAVA_OPTIONS": "-Duser.language=en -Duser.country=US",  # wins over any other setting
}
# Maven ends sooner without the optimising compiler, but javac's calls then take more of the stack.
_QUICK_START = "-XX:TieredStopAtLevel=1 -Xss16m"
_OWN_TUNING = re.compile(r"-Xss|ThreadStackSize|Tiered")
_OTHER_LANGUAGES = (".kt", ".groovy", ".scala")
_JVM_OPTIONS = ("MAVEN_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")


@dataclass(frozen=True, slots=True)
class MavenOptions:
    pom: str


class MavenChecker(Checker[MavenOptions]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._coverage = Coverage()
        self._compiled: dict[Unit, int] = {}  # the fingerprint at which each last compiled without errors
        self._reads: dict[Unit, set[str]] = {}
        self._first = FirstErrors(setup, self._environment)
        self.worker = self._first.worker

    async def check(self, job: Job) -> Run:
        modules = self._modules()
        files = units.files_by_unit(modules, job.snapshot)
        fingerprints = units.fingerprints_of(modules, files, job.snapshot)
        if job.environment_changed:
            self._compiled.clear()
            self._first.calls.clear()
        outdated = {unit for unit, now in fingerprints.items() if self._compiled.get(unit) != now}
        outdated |= self._reached_by(job.changed or (), modules)
        self._first.next_call = self._first_call(job, outdated, modules)

        async def build(job: Job) -> Run:
            await self._force(outdated)
            done, steps = await self._run_maven(job)
            compilations, given = await run_sync(self._take_in, steps, modules, files, fingerprints, job)
            run = self._coverage.settle(compilations, job.snapshot, succeeded=done.status == 0)
            further = frozenset(path for unit in fingerprints for path in self._reads.get(unit, ()))
            return replace(run, checked=self.checked.among(given), reads=further)

        return await self._first.beside(job, build)

    def _modules(self) -> list[MavenModule]:
        return read_reactor(self.options.pom, lambda path: read_source(self.setup.root / path))

    def _reached_by(self, paths: Iterable[str], modules: list[MavenModule]) -> set[Unit]:
        """All of them, for anything but a source."""
        paths, inputs = list(paths), self.spec.inputs
        if all(is_within(p, "") and inputs.includes(p) and not inputs.is_environment(p) for p in paths):
            return units.reached_by(paths, modules)
        return {(module, is_test) for module in modules if module.compiles for is_test in (False, True)}

    async def _force(self, outdated: Iterable[Unit]) -> None:
        mirror = self.setup.mirror
        for unit in outdated:
            self._compiled.pop(unit, None)
            ours = mirror.writable[0] if mirror else str(self.setup.root / unit[0].folder / "target")
            await run_sync(units.force_compilation, self.setup.root, unit, ours)

    def _environment(self, job: Job) -> dict[str, str]:
        environment, appended = self.environment(job), dict(_APPENDED)
        configs = (read_source(self.setup.root / up / ".mvn/jvm.config") for up in upward(self.spec.folder))
        if not _OWN_TUNING.search(" ".join(filter(None, [*configs, *map(environment.get, _JVM_OPTIONS)]))):
            appended["MAVEN_OPTS"] = _QUICK_START
        return environment | {
            name: f"{environment.get(name, '')} {more}".strip() for name, more in appended.items()
        }

    async def _run_maven(self, job: Job) -> tuple[process.Finished, list[CompilerStep]]:
        done = await process.run([*self.spec.argv, *_FLAGS], cwd=self.setup.cwd, env=self._environment(job))
        try:
            return done, read_steps(done, self.setup.relative)
        except process.ProcessError:
            read_steps(self.setup.as_in_project(done), self.setup.relative)  # it fails in shorter words
            raise

    def _first_call(
        self, job: Job, outdated: Collection[Unit], modules: list[MavenModule]
    ) -> JavacCall | None:
        """An edited compilation that Maven is sure to reach, and whose class path stays as it is."""
        edited = [os.path.join(self.setup.root, path) for path in job.changed or ()]
        if all(path.endswith(".java") for path in edited):
            for unit, call in self._first.calls.items():
                is_edited = any(
                    is_within(path, root) for path in edited for root in call.options.source_roots
                )
                if is_edited and not any(units.depends_on(unit, other, modules) for other in outdated):
                    return call
        return None

    def _take_in(
        self,
        steps: Sequence[CompilerStep],
        modules: list[MavenModule],
        files: Mapping[Unit, list[str]],
        fingerprints: Mapping[Unit, int],
        job: Job,
    ) -> tuple[list[Compilation], set[str]]:
        """Also gives the absolute paths of all that the compilers were given."""
        compilations = []
        failed: set[Unit] = set()
        given: set[str] = set()
        # Only those that were forced: of another, Maven may compile a few files or none.
        for unit in fingerprints:
            if unit not in self._compiled:
                self._note_call(unit, _steps_of(unit, steps), files[unit], job)
        for step in steps:
            mine = [(module, step.is_test) for module in modules if module.artifact == step.artifact]
            sources = {path for unit in mine for path in files[unit] if path.endswith(step.extension)}
            for unit in () if step.skipped else mine:
                paths = units.given_to(self.setup.root, step, unit, modules, sources)
                given.update(paths)
                is_alone = len(_steps_of(unit, steps)) == 1
                self._note_reads(unit, step, paths, is_alone, job)
            sources.update(found.file for found in step.diagnostics)
            compilations.append(Compilation(sources, step.diagnostics, step.up_to_date))
            if compilations[-1].errors:
                failed.update(mine)
            self._compiled |= {unit: fingerprints[unit] for unit in mine if unit in fingerprints}
        for unit in failed:
            self._compiled.pop(unit, None)
        return compilations, given

    def _note_reads(self, unit: Unit, step: CompilerStep, given: list[str], is_alone: bool, job: Job) -> None:
        if (options := step.options) is None:
            return
        home = self.setup.root / unit[0].folder
        sources = frozenset(path for path in given if not is_within(path, options.generated))
        output = os.path.normpath(home / unit[0].target)
        found = reads.of_sources(self.setup, job.snapshot, str(home), output, sources)
        found |= reads.of_class_path(options.libraries)
        self._reads[unit] = found if is_alone else found | self._reads.get(unit, set())

    def _note_call(self, unit: Unit, steps: list[CompilerStep], files: list[str], job: Job) -> None:
        if all(step.skipped for step in steps):
            return
        call = repeatable_call(steps, (f"{self.setup.root}/{path}" for path in job.snapshot))
        self._first.calls.pop(unit, None)
        # What another compiler adds to its classes is not there until Maven has run.
        if call and not any(path.endswith(_OTHER_LANGUAGES) for path in files):
            self._first.calls[unit] = call


def _steps_of(unit: Unit, steps: Iterable[CompilerStep]) -> list[CompilerStep]:
    module, is_test = unit
    return [step for step in steps if step.artifact == module.artifact and step.is_test == is_test]


class MirroredMaven(InMirror):
    inner = MavenChecker
