"""The lint, type and check targets of package scripts and task runners. Only their names are read."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lidar_engine.checking.project import Project
from lidar_engine.core import shell
from lidar_engine.ecosystems import node
from lidar_engine.planning.ci.lines import CiJob, Line, line_with, script_origin
from lidar_engine.planning.ci.names import is_checker, names_a_check, names_formatting, names_other_work
from lidar_engine.planning.scripts.launchers import real_call
from lidar_engine.source.jsonc import table
from lidar_engine.tools import registry

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
TASKFILES = (
    "Taskfile.yml",
    "Taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
    "taskfile.yml",
    "taskfile.yaml",
    "taskfile.dist.yml",
    "taskfile.dist.yaml",
)
TOX_FILES = ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml")
_CHECKING_FLAGS = {"--check", "-c", "--list-different", "-l"}
_EXEC = re.compile(r"\b(?:npm|pnpm|yarn) exec ")
_INCLUDE = re.compile(r"^ *+(?:[-s]?include|import)\b(.*)", re.MULTILINE)
# A generator's targets, such as automake's `check`, are not the project's word.
_GENERATED = re.compile(r"^#.{0,200}\bgenerated (?:by|file)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class _Listing:
    """How to find the names of a runner's targets in its files."""

    files: tuple[str, ...]
    # Its first group holds one name or several.
    pattern: str
    command: str
    noun: str
    # Globs of the files below its folder that it may include.
    parts: tuple[str, ...] = ()


_LISTINGS = (
    _Listing(MAKEFILES, r"^([\w/ -]++):(?![:\s]*=)(?!.*=)", "make {}", "target", ("*.mk", "Makefile.*")),
    _Listing(
        JUSTFILES, r"^@?([\w-]++)(?: ++(?:\*\w++|\+?\w++=\S+?))*+:(?!=)", "just {}", "recipe", ("*.just",)
    ),
    _Listing(TASKFILES, r"""^  ["']?([\w:-]+?)["']?:(?: |$)""", "task {}", "task"),
    _Listing(
        TOX_FILES,
        r"^(?:\[testenv:|\[(?:tool\.tox\.)?env\.(?=[\w-]++\])|env_?list *+=(?=[^\[]))"
        r"((?:[\w{},. -]|\n[ \t])++)",
        "tox -e {}",
        "environment",
    ),
    _Listing(
        ("noxfile.py",),
        r"""^@(?:nox\.)?session\b(?:[^@]{0,400}?name=["']|[^@]{0,400}?^def )([\w-]++)""",
        "nox -s {}",
        "session",
    ),
)


def jobs(project: Project) -> Iterator[CiJob]:
    for folder in node.NODE.packages(project):
        yield from _scripts(project, folder)
    yield from task_jobs(project, names_a_check)


def task_jobs(project: Project, is_wanted: Callable[[str], bool]) -> Iterator[CiJob]:
    """Yields a job for each target of a task runner whose name is wanted."""
    homes = {""}
    for ecosystem in registry.ECOSYSTEMS:
        homes.update(ecosystem.packages(project))
    for listing in _LISTINGS:
        for path in project.find(*listing.files):
            if posixpath.dirname(path) in homes:
                yield from _listed(project, path, listing, is_wanted)
    for path in project.find("pyproject.toml", "hatch.toml"):
        yield from _python_scripts(project, path, is_wanted)


def python_scripts(project: Project, path: str) -> dict[str, object]:
    """Maps the command that runs each task of poe, PDM and Hatch in this file to the task's definition."""
    settings = table(project.read_toml(path))
    tools = {"hatch": settings} if path.endswith("hatch.toml") else table(settings.get("tool"))
    found = {}
    for name, task in table(table(tools.get("poe")).get("tasks")).items():
        found[f"poe {name}"] = task
    for name, task in table(table(tools.get("pdm")).get("scripts")).items():
        found[f"pdm run {name}"] = task
    for environment, own in table(table(tools.get("hatch")).get("envs")).items():
        prefix = "" if environment == "default" else f"{environment}:"
        for name, task in table(table(own).get("scripts")).items():
            found[f"hatch run {prefix}{name}"] = task
    return found


def _scripts(project: Project, folder: str) -> Iterator[CiJob]:
    scripts = node.scripts(project, folder)
    path = posixpath.join(folder, "package.json")
    for name, text in scripts.items():
        is_part = re.sub(r"^(?:pre|post)", "", name) in scripts.keys() - {name}
        checks_formatting = names_formatting(name) and _CHECKING_FLAGS.intersection(text.split())
        is_check = names_a_check(name) or checks_formatting or _only_lints(name, text)
        if is_check and not is_part and name != "precommit":
            command = shlex.join([node.package_manager(project, folder), "run", name])
            yield CiJob([Line(command, path, 1, script_origin(name, path), name, folder)])


def _only_lints(name: str, text: str) -> bool:
    """Whether a script such as `"deps": "knip"` lints though its name does not say so."""
    programs = shell.programs_in(_EXEC.sub("", text))
    for words in programs:
        program = real_call(words)[0]
        if not is_checker(program) or program in registry.BY_PROGRAM:  # a known tool is detected anyway
            return False
    whole = f"{name} {text}"
    return bool(programs) and not names_other_work(whole) and "commit" not in whole


def _listed(
    project: Project, path: str, listing: _Listing, is_wanted: Callable[[str], bool]
) -> Iterator[CiJob]:
    """Yields a job for each wanted target in a runner's file, and in the files that it includes."""
    folder = posixpath.dirname(path)
    text = project.read(path) or ""
    if _GENERATED.search(text[:300]) or (listing.files is TOX_FILES and "tox" not in f"{path} {text}"):
        return
    files = [path]
    if listing.parts:
        included = " ".join(_INCLUDE.findall(text))
        parts = project.find_below(folder, *listing.parts)
        files += [part for part in parts if posixpath.splitext(part)[1] in included]

    seen = set()
    for file in files:
        text = project.read(file) or ""
        for name, offset in _target_names(text, listing):
            if name in seen or not is_wanted(name) or name.startswith(("_", "-")):
                continue
            seen.add(name)
            origin = f"the `{name}` {listing.noun} in {file}"
            command = listing.command.format(shlex.quote(name))
            yield CiJob([Line(command, file, line_with(text, offset), origin, name, folder)])


def _target_names(text: str, listing: _Listing) -> Iterator[tuple[str, int]]:
    for found in re.finditer(listing.pattern, text, re.MULTILINE):
        for name in re.findall(r"[\w/:.-]+", found[1]):
            yield name, found.start()


def _python_scripts(project: Project, path: str, is_wanted: Callable[[str], bool]) -> Iterator[CiJob]:
    text = project.read(path) or ""
    for command in python_scripts(project, path):
        name = command.rpartition(" ")[2]
        own = name.rpartition(":")[2]
        if is_wanted(name) and not own.startswith("_") and not _only_formats(own):
            declared = re.search(rf"""^(?:\[[\w.-]*\.)?["']?{re.escape(own)}\b""", text, re.MULTILINE)
            number = line_with(text, declared.start()) if declared else 1
            text_of_command = shlex.join(command.split(" ", 2))
            origin = f"the `{name}` task in {path}"
            yield CiJob([Line(text_of_command, path, number, origin, name, posixpath.dirname(path))])


def _only_formats(name: str) -> bool:
    """Whether a task formats, as Hatch's `lint:fmt` does, whose environment alone is named as a check."""
    return names_formatting(name) and not names_a_check(name)
