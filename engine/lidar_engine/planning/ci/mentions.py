"""The known tools that a check seems to run, where we can't read how it runs them."""

import re
from collections.abc import Iterable

from lidar_engine.checking.project import Project
from lidar_engine.core.graphs import reachable
from lidar_engine.planning.ci.checks import Check
from lidar_engine.tools import registry

_PROGRAM = re.compile(rf"""(?<![\w.-])({"|".join(registry.BY_PROGRAM)})(?![\w./-]|["', ]+format\b)""")
_RUNS_ESLINT = re.compile(r"\b(?:next|ng|expo|vue-cli-service) lint\b")
_COMMENT = re.compile(r"^[ \t]*+(?:#|//|/?\*).*", re.MULTILINE)
_SCRIPT_NAME = re.compile(r"[\w./-]++")
_SCRIPT = re.compile(r".*\.(?:sh|bash|py|[cm]?[jt]s)|[^.]*+|\.[\w/]++", re.DOTALL)
_LARGEST_SCRIPT = 100_000
_MOST_SCRIPTS = 20


def tools_of(project: Project, check: Check) -> set[str]:
    """Returns the tools' families, going by the check's text, its target and the scripts that it starts."""
    texts = [check.command.text, *(step.text for step in check.steps)]
    if check.target:
        texts.append(_COMMENT.sub("", check.target.definition))
    for path in _started_scripts(project, check):
        texts.append(_text(project, path))
    text = "\n".join(texts)
    families = set(map(registry.family, _PROGRAM.findall(text)))
    if _RUNS_ESLINT.search(text):
        families.add("eslint")
    return families


def _started_scripts(project: Project, check: Check) -> Iterable[str]:
    """Returns the project's scripts that the check starts, and those that its shell scripts start."""
    # A tool's own target, as in `mypy shop.py`, is not started.
    if check.command.is_plain and check.steps[0].words[0].rpartition("/")[2] in registry.BY_PROGRAM:
        return []
    folder = check.context.folder
    read: set[str] = set()

    def called_by(path: str) -> list[str]:
        read.add(path)
        is_shell = path.endswith("sh") or "." not in path.rpartition("/")[2]
        if not is_shell or len(read) >= _MOST_SCRIPTS:
            return []
        named = [word for word in _SCRIPT_NAME.findall(_text(project, path)) if "/" in word]
        return _scripts_among(project, folder, named)

    started = []
    for step in check.steps:
        started += [word for word in step.words[:2] if "/" in word or "." in word]
    return reachable(_scripts_among(project, folder, started), called_by)


def _scripts_among(project: Project, folder: str, words: Iterable[str]) -> list[str]:
    scripts = []
    for word in filter(_SCRIPT.fullmatch, words):
        path = project.locate(folder, word)
        if path and project.has(path):
            scripts.append(path)
    return scripts


def _text(project: Project, path: str) -> str:
    return _COMMENT.sub("", (project.read(path) or "")[:_LARGEST_SCRIPT])
