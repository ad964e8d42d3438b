"""Runs `go vet`, with `go list` beside it where an edit may have changed which files count.

Of a package that does not compile, vet gives only one error. So where it stops, `go list -export` gives every
compile error of those packages. It runs before vet on a first check, after an edit that vet can't judge, and
where a compile error is likely.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.checker import Checker, Job, Setup
from lidar_engine.checking.confinement import user_cache
from lidar_engine.checking.output import Unreadable
from lidar_engine.checking.scope import belongs_to
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within, relative_within
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.tasks import plain_task_group
from lidar_engine.core.text import read_source
from lidar_engine.tools.go.cache_keys import CacheKeys
from lidar_engine.tools.go.first_errors import FirstErrors
from lidar_engine.tools.go.last_listing import LastListing
from lidar_engine.tools.go.last_vet import LastVet
from lidar_engine.tools.go.output import (
    LIST_FIELDS,
    ListedPackage,
    ReportsMissing,
    errors_in,
    folders_reached,
    has_links,
    read_built_files,
    read_packages,
    read_vet,
    vet_reached_all,
    with_dependents,
)
from lidar_engine.tools.go.sources import needs_the_compiler

_BUILD_FLAGS = ("-tags", "-race")
_SETTINGS = ("GOROOT", "GOFLAGS", "GOCACHE", "GOENV", "GOWORK", "GOTOOLDIR")
_VET_ATTEMPTS = 9
# go indexes no folder with a file that is younger than 2 seconds.
_NEVER_INDEXED_NS = 10**9


@dataclass(frozen=True, slots=True)
class GoOptions:
    module: str  # its folder
    owners: tuple[str, ...]  # the modules that it can see and that have checkers of their own
    local_modules: tuple[tuple[str, str], ...]  # import path and folder
    visible: tuple[str, ...]  # the folders of all the modules on disk that it can see


class GoChecker(Checker[GoOptions]):
    # False for a linter, which runs in vet's place, and only on what has compiled.
    runs_go_alone = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._go, self._verb, *words = self.spec.argv
        self._flags = [word for word in words if word.startswith("-")]
        self._build_flags = [flag for flag in self._flags if flag.startswith(_BUILD_FLAGS)]
        self._patterns = [word for word in words if not word.startswith("-")]
        self._settings: dict[str, str] = {}
        modules = (os.path.normpath(setup.root / folder) for folder in self.options.visible)
        self._keys = CacheKeys(setup.cache / "keys.json", setup.cwd, modules)
        self._first = FirstErrors(setup, self._list_archives, self._find_files, self._run_compiler)
        # From the last run: the folders that the command names, and what it read beyond its inputs.
        self._named: set[str] = set()
        self._last_reads: set[str] | None = None
        # The folders in which a package did not compile then.
        self._broken: set[str] = set()
        self._may_use_index = False
        # Whether there may be an error that vet does not see. It holds until all packages have compiled.
        self._must_compile = False
        self._last_vet = LastVet(setup.root, self._folder_of)
        self._last_listing = LastListing(setup.root)

    def cached_files(self, job: Job) -> Iterable[str]:
        return job.snapshot

    async def invalidate(self, dirty: frozenset[str]) -> None:
        self._last_vet.invalidate()
        self._last_listing.invalidate()
        self._keys.renew({os.path.dirname(path) for path in dirty})
        if not all(path.endswith(".go") for path in dirty):
            self._keys.note_headers("")

    async def check(self, job: Job) -> Run:
        if self.runs_go_alone:
            return await self._first.beside(job, self._check_exactly)
        return await self._check_exactly(job)

    async def use_pause(self) -> None:
        await self._first.use_pause()

    async def _check_exactly(self, job: Job) -> Run:
        changed = (os.path.join(self.setup.root, path) for path in job.changed or ())
        if not self._settings or job.environment_changed or not self._settings_files().isdisjoint(changed):
            self._settings = await self._ask_settings(job)
        not_go = (each for each in job.snapshot.items() if not each[0].endswith(".go"))
        headers = sorted(each for each in not_go if not self.spec.inputs.is_environment(each[0]))
        self._keys.note_headers(digest_of(ascii(headers).encode()))
        self._may_use_index = await run_sync(self._has_true_times, job)
        self._must_compile |= await run_sync(self._may_fail_only_the_compiler, job)
        packages, vetted = await self._run_first_commands(job)
        self._last_listing.keep(packages)
        self._keys.note_including({package.folder for package in packages if package.includes_headers})
        wanted = [package for package in packages if package.wanted and package.folder]
        self._named = {package.folder for package in wanted}
        broken = {package.folder for package in wanted if not package.compiled}
        findings, stops = await self._findings(job, packages, broken, vetted)
        # In a package that did not compile, vet repeats one of the errors in other words.
        stops = [error for error in stops if self._folder_of(error) not in broken]
        broken.update(map(self._folder_of, stops))
        self._broken = broken
        self._last_vet.keep(() if stops else self._named - broken, findings)
        found = [*(error for package in packages for error in package.errors), *findings, *stops]
        reads = self._last_reads = {*self._reads(packages, job), *self._settings_files()}
        own = [error for error in found if self.owns(error.file)]
        checked = self.checked.among(*(package.built for package in packages))
        if not broken:
            return replace(Run.complete(own, reads=reads), checked=checked)
        causes = sorted(error.file for error in found if error.is_first_stage)
        if not causes:
            return Run.failed("a package did not compile, and go gave no reason")
        unreached = self._files_in(broken, wanted)
        started = {self.setup.relative(path) for package in wanted for path in package.type_checked}
        message = f"an error in {causes[0]} kept it from some packages"
        run = Run.partial(own, message, unreached=unreached, unstarted=unreached - started, reads=reads)
        return replace(run, checked=checked)

    def owns(self, path: str) -> bool:
        return belongs_to(path, self.options.module, self.options.owners)

    def _may_fail_only_the_compiler(self, job: Job) -> bool:
        if job.changed is None or job.environment_changed:
            return True
        for path in job.changed:
            # Assembly may hold a function's body.
            if not path.endswith(".go") or needs_the_compiler(read_source(self.setup.root / path) or ""):
                return True
        return False

    async def _run_first_commands(self, job: Job) -> tuple[list[ListedPackage], process.Finished | None]:
        """Returns the packages with their compile errors, and what vet printed if it has run."""
        can_vet_first = self.runs_go_alone and self._verb == "vet"
        if can_vet_first:
            await run_sync(self._last_listing.follow, job)
        is_broken = await self._seems_broken(job)
        if can_vet_first and not self._must_compile:
            if not is_broken:
                return await self._vet_and_list(job)
            if (listed := self._last_listing.packages) and not await run_sync(has_links, listed):
                edited = (os.path.normpath(self.setup.root / path) for path in job.changed or ())
                return await self._compile(job, listed, self._broken | folders_reached(edited, listed)), None
        packages = await self._list(job, exported=True)
        self._must_compile &= not all(package.compiled for package in packages)
        return packages, None

    async def _seems_broken(self, job: Job) -> bool:
        """A guess, which only decides the order of the commands."""
        if (verdict := await self._first.sees_errors()) is not None:
            return verdict
        failing = {error.file for error in self._first.exact.diagnostics if error.is_first_stage}
        return not failing.issubset(job.changed or ())

    async def _vet_and_list(self, job: Job) -> tuple[list[ListedPackage], process.Finished]:
        """Returns the packages, with their compile errors if vet met any, and what vet printed."""
        vetted: list[process.Finished] = []

        async def vet() -> None:
            keys = self._keys.flags(self._named)
            vetted.append(await self._run(job, "vet", "-json", *keys, *self._flags, *self._patterns))

        async with plain_task_group() as tasks:
            tasks.start_soon(vet)
            packages = self._last_listing.packages or await self._list(job, exported=False)
        if all(package.compiled for package in packages):
            if vet_reached_all(vetted[0]):
                return packages, vetted[0]
            if explained := await self._compile_where_vet_stopped(job, packages, vetted[0]):
                return explained, vetted[0]
        return await self._list(job, exported=True), vetted[0]

    async def _compile_where_vet_stopped(
        self, job: Job, packages: list[ListedPackage], vetted: process.Finished
    ) -> list[ListedPackage] | None:
        """Returns the packages with their compile errors, or None if vet may have missed others too."""
        stopped = set(map(self._folder_of, errors_in(vetted.stderr, self.setup.relative)))
        folders = with_dependents(stopped, packages)
        wanted = _plain(package for package in packages if package.wanted)
        if not any(package.folder in folders for package in wanted):
            return None
        others = sum(package.vet_reports for package in wanted if package.folder not in folders)
        try:
            read_vet(vetted, self.setup.relative, others, despite_stops=True)
        except Unreadable:
            return None
        return await self._compile(job, packages, folders)

    async def _compile(
        self, job: Job, packages: list[ListedPackage], folders: set[str]
    ) -> list[ListedPackage]:
        """Returns the packages with the compile errors in these folders."""
        names = [each.import_path for each in _plain(packages) if each.wanted and each.folder in folders]
        compiled = {each.import_path: each for each in await self._list(job, exported=True, only=names)}
        return [replace(compiled.get(each.import_path, each), wanted=each.wanted) for each in packages]

    async def _findings(
        self, job: Job, packages: list[ListedPackage], broken: set[str], vetted: process.Finished | None
    ) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """Returns what vet finds in the sound packages, and the errors that stop it. It may run vet."""
        wanted = [package for package in packages if package.wanted and package.folder]
        if first := self._read_first_vet(vetted, wanted, broken):
            return first
        if broken and self.runs_go_alone:
            kept = self._last_vet.in_folders(self._named - broken, packages, job)
            if kept is not None:
                return kept, []
        return await self._vet(job, wanted, broken)

    def _read_first_vet(
        self, vetted: process.Finished | None, wanted: Sequence[ListedPackage], broken: set[str]
    ) -> tuple[list[Diagnostic], list[Diagnostic]] | None:
        """Returns what vet found in the sound packages, or None if it has not reported on each."""
        if vetted is None or (vetted.status != 0 and not broken):
            return None
        # Reports have no names, and can only be counted.
        compiled = {package.import_path: package.compiled for package in wanted}
        expected = 0
        for package in _plain(wanted):
            name = package.import_path
            if package.folder in broken:  # it may compile while its external tests don't, or the reverse
                expected += compiled.get(f"{name} [{name}.test]", package.compiled)
                expected += compiled.get(f"{name}_test [{name}.test]", False)
            else:
                expected += package.vet_reports
        try:
            findings, stops = read_vet(vetted, self.setup.relative, expected, despite_stops=True)
        except Unreadable:
            return None
        return [found for found in findings if self._folder_of(found) not in broken], stops

    async def _list(self, job: Job, *, exported: bool, only: Sequence[str] = ()) -> list[ListedPackage]:
        flags = ["-export", *self._keys.flags(vets=not only)] if exported else []
        return await self._run_list(job, [*flags, *(only or self._patterns)], exported=exported)

    async def _list_archives(self, job: Job) -> list[ListedPackage]:
        """With `-n`, go only looks in its cache. It may run beside an edit, so it must store nothing."""
        words = ["-n", "-export", *self._keys.flags(self._named), *self._patterns]
        return await self._run_list(job, words, exported=False)

    async def _find_files(self, job: Job, folders: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """With `-find`, go follows no imports."""
        done = await self._run(job, "list", "-e", "-find", "-json", *self._build_flags, *folders)
        try:
            return read_built_files(done)
        except Unreadable:
            raise process.ProcessError(done.describe()) from None

    async def _run_list(self, job: Job, words: Sequence[str], *, exported: bool) -> list[ListedPackage]:
        flags = ["-e", "-deps", f"-json={LIST_FIELDS}", *self._build_flags]
        if self._verb == "vet":
            flags.append("-test")
        done = await self._run(job, "list", *flags, *words)
        manifest = posixpath.join(self.options.module, "go.mod")
        try:
            return read_packages(done, self.setup.relative, manifest, exported=exported)
        except Unreadable:
            raise process.ProcessError(done.describe()) from None

    def _has_true_times(self, job: Job) -> bool:
        """Whether go's index of imports can be trusted. It goes by size and mtime, which can be put back."""
        if self._last_reads is None:
            return False
        for path in (*job.snapshot, *self._last_reads):
            if path.endswith(".go"):
                with suppress(OSError):
                    status = os.stat(os.path.join(self.setup.root, path))
                    if status.st_ctime_ns - status.st_mtime_ns > _NEVER_INDEXED_NS:
                        return False
        return True

    def _settings_files(self) -> set[str]:
        """Those outside the project, where go looks for a go.work too."""
        named = (self._settings["GOENV"], self._settings["GOWORK"], f"{self._settings['GOROOT']}/VERSION")
        above = (str(folder / "go.work") for folder in self.setup.root.parents)
        return {*filter(os.path.isabs, named), *above}

    async def _ask_settings(self, job: Job) -> dict[str, str]:
        """Finds the toolchain that go.mod asks for if it is on disk. With no proxy, none is fetched."""
        for extra in ({"GOPROXY": "off", "GONOPROXY": "none"}, {"GOTOOLCHAIN": "local"}):
            # Its own cache is the user's, where the sandbox may name a stand-in.
            environment = self.environment(job, XDG_CACHE_HOME=user_cache(job.environ)) | extra
            done = await process.run([self._go, "env", *_SETTINGS], cwd=self.setup.cwd, env=environment)
            values = done.stdout.split("\n")[:-1]
            if done.status == 0 and len(values) == len(_SETTINGS):
                return dict(zip(_SETTINGS, values, strict=True))
        raise process.ProcessError(done.describe())

    async def _run(self, job: Job, verb: str, *words: str) -> process.Finished:
        toolchain = f"{self._settings['GOROOT']}/bin/go"
        program = toolchain if os.path.exists(toolchain) else self._go
        return await self.execute(job, [program, verb, *self._usual_flags(), *words], **self._variables(job))

    async def _run_compiler(self, job: Job, arguments: Sequence[str]) -> process.Finished:
        return await self.execute(job, [f"{self._settings['GOTOOLDIR']}/compile", *arguments])

    def _usual_flags(self) -> list[str]:
        # -mod=mod would edit go.mod.
        return ["-buildvcs=false", *(["-mod=readonly"] if "-mod=mod" in self._settings["GOFLAGS"] else [])]

    def _variables(self, job: Job) -> dict[str, str]:
        cache = self._settings["GOCACHE"]
        # Go's own cache goes by content and takes no lock, and it spares us compiling the standard library.
        usable = os.path.isabs(cache) and not is_within(cache, self.setup.root)
        variables = {
            "GOTOOLCHAIN": "local",
            "GOGC": job.environ.get("GOGC", "300"),  # saves a quarter of the time
            "GOROOT": self._settings["GOROOT"],
            "GOCACHE": cache if usable else str(self.setup.cache / "build"),
        }
        if not self._may_use_index:
            variables["GODEBUG"] = ",".join(filter(None, [job.environ.get("GODEBUG"), "goindex=0"]))
        return variables

    async def _vet(
        self, job: Job, wanted: Sequence[ListedPackage], broken: set[str]
    ) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """One package that does not load makes vet give up on all, so it is told only of sound ones."""
        sound = [package for package in _plain(wanted) if package.folder not in broken]
        if self._verb != "vet" or not sound:
            return [], []
        names = [package.import_path for package in sound] if broken else self._patterns
        folders = {package.folder for package in sound}
        for attempt in range(_VET_ATTEMPTS):
            keys = self._keys.flags(folders, attempt)
            done = await self._run(job, "vet", "-json", *keys, *self._flags, *names)
            try:
                return read_vet(done, self.setup.relative, sum(package.vet_reports for package in sound))
            except ReportsMissing:
                continue
            except Unreadable:
                raise process.ProcessError(done.describe()) from None
        raise process.ProcessError("go vet gave no report on some packages; run `go clean -cache`")

    def _files_in(self, folders: set[str], packages: Sequence[ListedPackage]) -> set[str]:
        chosen = (package for package in packages if package.folder in folders)
        return {self.setup.relative(path) for package in chosen for path in package.sources}

    def _folder_of(self, error: Diagnostic) -> str:
        return os.path.dirname(os.path.normpath(self.setup.root / error.file))

    def _reads(self, packages: Sequence[ListedPackage], job: Job) -> Iterator[str]:
        for package in packages:
            if not package.folder:
                yield from self._where_it_would_be(package.import_path)
            if not package.local:
                continue
            files = (*package.sources, *filter(None, [package.manifest]))
            unwatched = [path for path in files if self.setup.relative(path) not in job.snapshot]
            yield from (*unwatched, package.folder) if unwatched else ()
            yield from package.embedded
            yield from map(os.path.dirname, package.embedded)
            for pattern in package.embed_patterns:
                before_glob = re.sub(r"(?<![^/])[^/]*[*?\[].*", "", pattern.removeprefix("all:"))
                yield os.path.normpath(f"{package.folder}/{before_glob}")

    def _where_it_would_be(self, import_path: str) -> Iterator[str]:
        for path, folder in self.options.local_modules:
            if (rest := relative_within(import_path, path)) is not None:
                yield os.path.normpath(self.setup.root / folder / rest)


def _plain(packages: Iterable[ListedPackage]) -> list[ListedPackage]:
    """Returns the packages without the variants that are made for tests."""
    return [each for each in packages if not each.test_of and not each.import_path.endswith(".test")]
