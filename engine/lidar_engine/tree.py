"""Which files make up a project: all but dependencies, build output and other repositories."""

import os
from collections.abc import Callable, Iterable, Iterator

from lidar_engine.git.ignored import ignored_among
from lidar_engine.places import HOME_VARIABLE, is_work_tree
from lidar_engine.text import read_source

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
_USUALLY_BUILT = frozenset(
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
# A file that marks its folder as an environment, a cache or a repository.
MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".git"})


def list_files(root: str) -> list[str]:
    return [path for path, _ in walk(root, [""], lambda folder: None)]


def walk(
    root: str, starts: Iterable[str], before_listing: Callable[[str], None]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each entry that is no folder, in and below `starts` ("" or paths that end in "/").

    `before_listing` lets a watcher subscribe to a folder first, so that no file falls between.
    """
    pending = list(starts)
    while pending:
        folders = _worth_entering(root, pending)
        pending = []
        for folder in folders:
            before_listing(folder)
            try:
                with os.scandir(f"{root}/{folder}") as listing:
                    entries = list(listing)
            except OSError:
                continue
            if folder and any(entry.name in MARKERS for entry in entries) and _is_foreign(root, folder):
                continue
            for entry in entries:
                if entry.name in _NEVER:
                    continue
                if _is_folder(entry):
                    pending.append(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name, entry


def is_never_source(name: str) -> bool:
    return name in _NEVER


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _worth_entering(root: str, folders: list[str]) -> list[str]:
    own_state = os.path.abspath(os.environ.get(HOME_VARIABLE) or "/")
    sure: list[str] = []
    doubtful: list[str] = []
    for folder in folders:
        path = f"{root}/{folder}".rstrip("/")
        parent, name = os.path.split(path)
        if not folder:
            sure.append(folder)
        elif name in _NEVER or path == own_state:
            continue
        elif os.path.islink(path):
            if not _leads_back(root, path):
                doubtful.append(folder)
        elif name not in _USUALLY_BUILT:
            sure.append(folder)
        elif not any(os.path.exists(f"{parent}/{manifest}") for manifest in _OUTPUT_BESIDE.get(name, ())):
            doubtful.append(folder)
    ignored = ignored_among(root, doubtful)
    return sure + [folder for folder in doubtful if folder not in ignored]


def _leads_back(root: str, link: str) -> bool:
    """Whether following the link would come round to it again."""
    target = os.path.realpath(link).rstrip("/") + "/"
    while len(link) > len(root):
        link = os.path.dirname(link)
        if (os.path.realpath(link) + "/").startswith(target):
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
