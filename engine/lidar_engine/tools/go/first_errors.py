"""The type errors in the edited packages, from Go's compiler, without the go command around it.

The command loads and hashes every package before it compiles one. So we ask it between runs where its cache
has each package's archive, and after an edit give the compiler those. gopls takes several times as long.
"""

import os
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from anyio.to_thread import run_sync

from lidar_engine import process
from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.quick_route import QuickRoute, Tell
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import read_source
from lidar_engine.tools.go.output import ListedPackage, errors_in
from lidar_engine.tools.go.sources import package_named_in

_MOST_PACKAGES = 4
# This error ends the compilation before any code is generated.
_LAST_FILE = "package {}\n\nfunc _() { var lidarHarness int }\n"
_LISTING_IS_BEHIND = ("could not import", "package ")
_LANGUAGE = re.compile(r"\d++\.\d++")
_LANGUAGE_IF_UNNAMED = "1.16"


class FirstErrors(QuickRoute):
    """Paths are absolute."""

    def __init__(
        self,
        setup: Setup,
        list_archives: Callable[[Job], Awaitable[list[ListedPackage]]],
        find_files: Callable[[Job, Sequence[str]], Awaitable[dict[str, tuple[str, ...]]]],
        run_compiler: Callable[[Job, Sequence[str]], Awaitable[process.Finished]],
    ) -> None:
        super().__init__("the compiler's first errors", setup)
        self._list_archives = list_archives
        self._find_files, self._run_compiler = find_files, run_compiler
        self._last_job: Job | None = None
        self._packages: list[ListedPackage] = []
        # The files that have changed since that listing.
        self._changed: set[str] = set()
        self._sees_errors: bool | None = None

    @property
    def is_running(self) -> bool:
        return self._last_job is not None

    async def start(self, job: Job) -> None:
        self._last_job = job

    def end(self) -> None:
        super().end()
        self._last_job, self._packages = None, []

    async def use_pause(self) -> None:
        if self._last_job is not None and (self._changed or not self._packages):
            with self.fast_path.attempt():
                self._packages = await self._list_archives(self._last_job)
                self._changed.clear()

    async def sees_errors(self) -> bool | None:
        """Waits for the answer, since go would take the cores from it. None if it can't tell."""
        return self._sees_errors if await self.until_answered() else None

    async def ask(self, job: Job, tell: Tell) -> None:
        self._last_job, self._sees_errors = job, None
        edited = {os.path.normpath(self.setup.root / path) for path in job.changed or ()}
        self._changed |= edited
        packages = await self._as_they_are_now(job)
        archives = _sound_archives(packages, self._changed)
        chosen = _holding(edited, packages)
        is_sure = 0 < len(chosen) <= _MOST_PACKAGES
        found: list[Diagnostic] = []
        for package in chosen[:_MOST_PACKAGES]:
            errors = await self._errors_in(job, package, archives)
            if errors is None:
                is_sure = False
            elif errors:
                self._sees_errors = True
                # The go command may meet a syntax error first, and has other words for it.
                found += [error for error in errors if not error.message.startswith("syntax error")]
                tell(found)
        if is_sure and not self._sees_errors:
            self._sees_errors = False

    async def _as_they_are_now(self, job: Job) -> list[ListedPackage]:
        """Returns the packages with the files that came, and without those that went."""
        folders = await run_sync(_regrouped, self._packages, self._changed)
        if not folders:
            return self._packages
        built = await self._find_files(job, sorted(folders))
        packages = []
        for package in self._packages:
            if package.folder not in folders:
                packages.append(package)
            elif package.import_path in built:
                packages.append(replace(package, built=built[package.import_path]))
        return packages

    async def _errors_in(
        self, job: Job, package: ListedPackage, archives: Mapping[str, str]
    ) -> list[Diagnostic] | None:
        """None if it imports a package that has no archive, or has been renamed."""
        imports, last_file = self.setup.cache / "importcfg", self.setup.cache / "last.go"
        imports.write_text("".join(_import_lines(package, archives)), errors="surrogateescape")
        last_file.write_text(_LAST_FILE.replace("{}", package.name))
        language = _LANGUAGE.match(package.go_version)
        # Spelled as go does, since a message may name a second place.
        folder = os.path.relpath(package.folder, self.setup.cwd)
        arguments = [
            f"-p={package.import_path.partition(' ')[0]}",
            f"-lang=go{language[0] if language else _LANGUAGE_IF_UNNAMED}",
            f"-importcfg={imports}",
            f"-o={os.devnull}",
            "-e",
            "--",
            str(last_file),
            *(f"{folder}/{os.path.basename(path)}" for path in package.built),
        ]
        done = await self._run_compiler(job, arguments)
        errors = errors_in(done.stdout, self.setup.relative)
        if not errors:
            raise process.ProcessError(done.describe())
        if any(error.message.startswith(_LISTING_IS_BEHIND) for error in errors):
            return None
        return [error for error in errors if error.file in job.snapshot]


def _regrouped(packages: Sequence[ListedPackage], changed: set[str]) -> set[str]:
    """Returns the folders in which a file came, went or joined another package. It reads files."""
    names = {path: package.name for package in packages for path in package.built}
    folders = {package.folder for package in packages if package.wanted}
    return folders.intersection(
        os.path.dirname(path)
        for path in changed
        if path not in names or package_named_in(read_source(path) or "") != names[path]
    )


def _sound_archives(packages: Sequence[ListedPackage], changed: set[str]) -> dict[str, str]:
    """Returns the archive of each package that no change reaches."""
    archives = {"unsafe": "", "C": ""}
    deleted_from = {os.path.dirname(path) for path in changed if not os.path.exists(path)}
    for package in packages:  # each is listed after those that it imports
        is_changed = package.folder in deleted_from or not changed.isdisjoint(package.built)
        if package.archive and not is_changed and all(name in archives for name in package.imports):
            archives[package.import_path] = package.archive
    return archives


def _holding(edited: set[str], packages: Sequence[ListedPackage]) -> list[ListedPackage]:
    """Returns a package for each edited file. A variant with tests comes after its plain package."""
    chosen, left = [], set(edited)
    for package in packages:
        if package.wanted and "C" not in package.imports and not left.isdisjoint(package.built):
            chosen.append(package)
            left.difference_update(package.built)
    return chosen


def _import_lines(package: ListedPackage, archives: Mapping[str, str]) -> Iterator[str]:
    """An edit may have added an import, so every package is offered."""
    meanings = {name: name for name in archives} | dict(package.import_map)
    for name, meant in meanings.items():
        if archives.get(meant) and " " not in name:
            yield f"packagefile {name}={archives[meant]}\n"
