"""What every Python checker does around its tool."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import anyio

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup, run_of
from lidar_engine.checking.command import CommandChecker, CommandOptions
from lidar_engine.checking.scope import belongs_to, inside
from lidar_engine.core.model import Diagnostic, Run, Snapshot
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.python.imports import Imports
from lidar_engine.ecosystems.python.lookups import Lookups, listing
from lidar_engine.ecosystems.python.reach import ImportReach

# -S would lose the .pth files. The first entry, the current folder, goes before anything is imported.
_PRINT_PATH = "import sys; sys.path[:] = filter(None, sys.path); print('\\0'.join(sys.path), end='')"
_SOURCES = (".py", ".pyi", ".pyw", ".ipynb")
UNPARSED = "it could not parse {}"
_LOG_LEVELS = (b" INFO", b" WARN", b"INFO ", b"DEBUG ")


@dataclass(frozen=True, slots=True, kw_only=True)
class PythonOptions(CommandOptions):
    is_configured: bool  # else `config` is only a place for errors
    package: str
    environment: str  # the package's virtual environment, or ""
    others: tuple[str, ...]  # the folders of the same tool's other checkers that it may meet
    roots: tuple[str, ...]  # absolute paths beyond the package that it checks or imports from
    says_no_files: str = ""
    # Flags for the reports that its settings ask for, which must not be written in the project.
    reports: tuple[str, ...] = ()
    # Patterns of modules, weakest first, each with whether its settings ignore all errors there.
    ignored_modules: tuple[tuple[str, bool], ...] = ()
    # Whether it keeps quiet about what it only follows into the interpreter's search path.
    silences_installed: bool = True
    # Its arguments without the targets. They follow from the spec's `argv`, and so add nothing to `identity`.
    verb_and_flags: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Survey:
    """What a job changed, and what its run depends on."""

    # Sources that were there at the last run too, if edits to them are all that happened since. Else None.
    edited: frozenset[str] | None
    # All that it could import beyond its inputs and the installed packages, with the folders.
    importable: frozenset[str] = frozenset()
    # What else decides where its imports lead.
    lookups: frozenset[str] = frozenset()
    # Both of those. It is the same object for as long as they stay the same.
    reads: frozenset[str] = frozenset()


class PythonChecker(Checker[PythonOptions]):
    # Whether its tool says which installed modules it read. If not, we follow the imports ourselves.
    names_its_reads = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.imports = Imports()
        self._package = str(setup.root / self.options.package)
        nested = [str(setup.root / other) for other in inside(self.options.package, self.options.others)]
        self._reach = ImportReach(str(setup.root), self._package, nested, self.imports)
        self._import_path: list[str] | None = None
        # The .pth files, and the folders that they name in vain.
        self._path_files: set[str] = set()
        self._surveyed: Snapshot = {}
        self._survey = Survey(None)
        self._lookups: Lookups | None = None

    @property
    def python(self) -> str:
        """The interpreter of the package's environment; "" if it has none."""
        return self.options.environment and f"{self.options.environment}/bin/python"

    def environment(self, job: Job, **extra: str) -> dict[str, str]:
        if self.options.environment:
            search = f"{self.options.environment}/bin{os.pathsep}{job.environ.get('PATH', os.defpath)}"
            extra = {"VIRTUAL_ENV": self.options.environment, "PATH": search} | extra
        return super().environment(job, PYTHONIOENCODING="utf-8", UV_OFFLINE="1", **extra)

    def owns(self, path: str) -> bool:
        return belongs_to(path, self.options.package, self.options.others)

    def own(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        owns = cache(self.owns)
        return [found for found in diagnostics if owns(found.file)]

    def conclude(
        self, diagnostics: Iterable[Diagnostic], reads: Iterable[str], checked: frozenset[str] | None
    ) -> Run:
        found = self.own(diagnostics)
        # Syntax that is only too new for the target version still parses.
        broken = (d.file for d in found if d.is_first_stage and " on Python 3." not in d.message)
        return replace(run_of(found, reads, UNPARSED, broken), checked=checked)

    @property
    def import_path(self) -> Sequence[str]:
        """The interpreter's own, as last surveyed: site-packages, editable installs and PYTHONPATH."""
        return self._import_path or ()

    def first_party_roots(self) -> Sequence[str] | None:
        """For a tool that reads no imported module, and only asks whether one is in these folders."""
        return None

    def further_settings(self, job: Job) -> Iterable[str]:
        """The absolute paths of config files that only the client's variables lead to."""
        return ()

    async def survey(self, job: Job) -> Survey:
        """Once for each job. After mere edits it reads only the edited files."""
        edited = frozenset(job.changed or ()) if self._only_edits(job) else None
        if self.first_party_roots() is None and (self._import_path is None or self.installation_changed(job)):
            await self._read_import_path(job)
        self._survey = await anyio.to_thread.run_sync(self._look_around, job, edited)
        self._surveyed = job.snapshot
        return self._survey

    def installation_changed(self, job: Job) -> bool:
        """Whether a process that has read the settings or the search path must start again."""
        changed = (os.path.join(self.setup.root, path) for path in job.changed or ())
        return job.environment_changed or any(is_site(path) or path in self._path_files for path in changed)

    def _only_edits(self, job: Job) -> bool:
        if job.changed is None or job.environment_changed or job.follows_dirty_run:
            return False
        return all(
            path.endswith(_SOURCES) and path in job.snapshot and path in self._surveyed
            for path in job.changed
        )

    async def _read_import_path(self, job: Job) -> None:
        try:
            done = await self.execute(job, [self.python or "python3", "-c", _PRINT_PATH])
            entries = done.stdout.split("\0") if done.status == 0 else []
        except process.ProcessError:
            entries = []  # the tool has no interpreter either, and checks without one
        self._import_path = [path for path in entries if os.path.isabs(path) and not _is_standard(path)]
        self._path_files = {path for site in filter(is_site, self._import_path) for path in _path_files(site)}

    def _look_around(self, job: Job, edited: frozenset[str] | None) -> Survey:
        root = self.setup.root
        changed = [os.path.join(root, path) for path in job.changed or ()]
        self.imports.invalidate(changed)
        lookups = None if edited is None else self._lookups
        if lookups and not lookups.add(changed):
            return replace(self._survey, edited=edited)
        first_party, importable = self.first_party_roots(), set[str]()
        if lookups and first_party is not None:
            return Survey(edited, lookups=(paths := frozenset(lookups.paths)), reads=paths)
        watched = {f"{root}/{path}" for path in job.snapshot}
        sites = list(filter(is_site, self.import_path))
        editable = [path for path in self.import_path if path not in sites]
        if first_party is None:
            importable = self._reach.unwatched(watched, self.options.roots, editable).union(sites)
        if lookups is None:
            roots = (self._package, f"{self._package}/src", *self.options.roots)
            lookups = self._lookups = Lookups(
                self.imports,
                watched,
                self._package,
                filter(os.path.isdir, roots) if first_party is None else first_party,
                sites,
                follows=job.will_run_again and not self.names_its_reads,
                only_classifies=first_party is not None,
            )
            lookups.paths.update(self._path_files, self.further_settings(job))
            lookups.add(path for path in watched if path.endswith(_SOURCES))
        lookups.add(path for path in importable if path.endswith(_SOURCES))
        paths = frozenset(lookups.paths)
        return Survey(edited, frozenset(importable), paths, paths | importable)


class PythonCommand(PythonChecker, CommandChecker[PythonOptions]):
    async def check(self, job: Job) -> Run:
        reads = (await self.survey(job)).reads if self.spec.kind == "types" else frozenset()
        return await self.run_command(job, reads)

    async def run_command(self, job: Job, reads: frozenset[str]) -> Run:
        done, no_files = await self.run_tool(job), self.options.says_no_files
        sources = (path for path in job.snapshot if path.endswith((".py", ".pyi")))
        if no_files and no_files in done.stderr and not any(map(self.owns, sources)):
            return self.conclude([], reads, frozenset())
        run = await anyio.to_thread.run_sync(self.read, done)
        if run.outcome == "failed":
            return run
        run = await self.judge_warnings(job, run, done)
        checked = await self.files_checked(job, done)
        if self.spec.kind == "lint":
            # Outside git, or when told to, it also lints folders that are not watched.
            unwatched = {found.file for found in run.diagnostics}.union(checked or ()) - job.snapshot.keys()
            reads |= {os.path.normpath(self.setup.root / file) for file in unwatched}
        return self.conclude(run.diagnostics, reads, checked)

    def argv_for_sample(self) -> Sequence[str]:
        return [self.spec.argv[0], *self.options.verb_and_flags]

    def explain(self, done: process.Finished) -> str:
        """They give the cause first, and then a picture of the place."""
        return done.describe(line for line in done.err.splitlines() if not line.startswith(_LOG_LEVELS))


def is_site(path: str) -> bool:
    return path.endswith(("/site-packages", "/dist-packages"))


def _path_files(site: str) -> Iterator[str]:
    for path in (f"{site}/{name}" for name in listing(site) if name.endswith(".pth")):
        yield path
        lines = (line.strip() for line in (read_source(path) or "").split("\n"))
        named = (os.path.join(site, line) for line in lines if not line.startswith(("#", "import ")))
        yield from (os.path.normpath(folder) for folder in named if not os.path.exists(folder))


def _is_standard(path: str) -> bool:
    return path.endswith((".zip", "/lib-dynload")) or os.path.exists(f"{path}/os.py")
