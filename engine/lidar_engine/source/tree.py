"""Which files make up a project: all but dependencies, build output and other repositories."""

import os
from collections.abc import Iterable, Iterator

from lidar_engine.core.paths import is_within
from lidar_engine.core.places import is_work_tree, own_folders
from lidar_engine.core.text import read_source
from lidar_engine.git.ignored import ignored_among

_NEVER = frozenset(
    [
        ".git",
        ".hg",
        ".svn",
        ".jj",
        "node_modules",
        "bower_components",
        "__pycache__",
        ".venv",
        ".tox",
        ".nox",
        ".mypy_cache",
        ".ruff_cache",
        ".pytest_cache",
        ".hypothesis",
        ".gradle",
        ".turbo",
        ".nx",
        ".pnpm-store",
        ".parcel-cache",
        ".direnv",
    ]
)
# Also fair names for source folders, so these are left out only where git ignores them.
USUALLY_BUILT = frozenset(
    [
        "dist",
        "build",
        "out",
        "target",
        "coverage",
        "htmlcov",
        ".next",
        ".nuxt",
        ".output",
        ".svelte-kit",
        ".angular",
        ".cache",
        ".yarn",
        ".vercel",
        ".terraform",
        "storybook-static",
    ]
)
_OUTPUT_BESIDE = {"target": ("Cargo.toml", "pom.xml"), "build": ("build.gradle", "build.gradle.kts")}
MODULE_FOLDERS = ("node_modules", "bower_components")
_PACKAGE_FOLDERS = frozenset({*MODULE_FOLDERS, "site-packages", "dist-packages"})
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
# A file that marks its folder as an environment, a cache or a repository.
MARKERS = frozenset({*ENVIRONMENT_MARKERS, "CACHEDIR.TAG", ".git"})


def is_installed(path: str) -> bool:
    """Whether it lies in a folder of installed packages, going by its names alone."""
    return not _PACKAGE_FOLDERS.isdisjoint(path.split("/"))


class Walker:
    """Lists a project. A watcher overrides the hooks."""

    def __init__(self, root: str) -> None:
        self.root = root
        # Folders to enter even if they look like build output.
        self.named: set[str] = set()

    def before_listing(self, folder: str) -> None:
        """A watcher subscribes here, so that no file falls between the listing and the events."""

    def found_foreign(self, folder: str) -> None:
        """The folder just listed is an environment, a cache or another repository."""

    def found_link(self, folder: str) -> None:
        """A link to a folder, whether or not it will be followed."""

    def ignored(self, folders: list[str]) -> set[str]:
        return ignored_among(self.root, folders)

    def walk(self, starts: Iterable[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Each entry that is no folder, in and below `starts` ("" or paths that end in "/")."""
        pending = list(starts)
        while pending:
            links = {folder for folder in pending if folder and os.path.islink(f"{self.root}/{folder[:-1]}")}
            for link in links:
                self.found_link(link)
            sure, doubtful = _sort_folders(self.root, pending, links, self.named)
            ignored = self.ignored(doubtful)
            pending = []
            for folder in (*sure, *(folder for folder in doubtful if folder not in ignored)):
                for entry in self._listing(folder):
                    if _is_folder(entry):
                        pending.append(f"{folder}{entry.name}/")
                    else:
                        yield folder + entry.name, entry

    def _listing(self, folder: str) -> list[os.DirEntry[str]]:
        self.before_listing(folder)
        try:
            with os.scandir(f"{self.root}/{folder}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            return []
        if folder and not entries.keys().isdisjoint(MARKERS) and _is_foreign(self.root, folder):
            self.found_foreign(folder)
            return []
        return [entry for name, entry in entries.items() if name not in _NEVER]


def list_files(root: str) -> list[str]:
    return [path for path, _ in Walker(root).walk([""])]


def is_never_source(name: str) -> bool:
    return name in _NEVER


def is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{marker}") for marker in ENVIRONMENT_MARKERS)


def holds_dependencies(folder: str | os.PathLike[str]) -> bool:
    return os.path.basename(folder) in MODULE_FOLDERS or is_environment(os.fspath(folder))


def is_build_folder(folder: str) -> bool:
    """Whether it is where Cargo, Maven or Gradle puts its output."""
    parent, name = os.path.split(folder)
    return any(os.path.exists(f"{parent}/{manifest}") for manifest in _OUTPUT_BESIDE.get(name, ()))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _sort_folders(
    root: str, folders: list[str], links: set[str], named: set[str]
) -> tuple[list[str], list[str]]:
    """Those to enter, and those to enter unless git ignores them."""
    own = own_folders(root)
    sure: list[str] = []
    doubtful: list[str] = []
    for folder in folders:
        path = f"{root}/{folder}".rstrip("/")
        name = os.path.basename(path)
        if not folder:
            sure.append(folder)
        elif name in _NEVER or path in own:
            continue
        elif folder in links:
            if not _leads_back(root, path) and not any(is_within(os.path.realpath(path), it) for it in own):
                doubtful.append(folder)
        elif name not in USUALLY_BUILT or folder in named:
            sure.append(folder)
        elif not is_build_folder(path):
            doubtful.append(folder)
    return sure, doubtful


def _leads_back(root: str, link: str) -> bool:
    """Whether following the link would come round to it again."""
    target = os.path.realpath(link)
    while len(link) > len(root):
        link = os.path.dirname(link)
        if is_within(os.path.realpath(link), target):
            return True
    return False


def _is_foreign(root: str, folder: str) -> bool:
    path = f"{root}/{folder}"
    if any(os.path.exists(path + marker) for marker in MARKERS - {".git"}):
        return True
    # A submodule's code is imported by the project, so an edit there must be noticed.
    return is_work_tree(path) and not is_submodule(path)


def is_submodule(folder: str) -> bool:
    link = read_source(os.path.join(folder, ".git")) or ""
    return "/modules/" in link and os.path.basename(os.path.dirname(link.strip())) != "worktrees"
