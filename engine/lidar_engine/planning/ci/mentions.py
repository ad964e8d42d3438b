"""The known tools that a check seems to run, where we can't read how it runs them."""

import re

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
    """Their families, going by its text, by its target's definition, and by the scripts that it starts."""
    folder = check.context.folder
    own = [check.command.text, *(step.text for step in check.steps)]
    started = [word for step in check.steps for word in step.words[:2]]
    read: set[str] = set()

    def scripts_among(words: list[str]) -> list[str]:
        paths = (project.locate(folder, word) for word in words if _SCRIPT.fullmatch(word))
        return [path for path in paths if path and project.has(path)]

    def called_by(path: str) -> list[str]:
        read.add(path)
        is_shell = path.endswith("sh") or "." not in path.rpartition("/")[2]
        named = [word for word in _SCRIPT_NAME.findall(_text(project, path)) if "/" in word]
        return scripts_among(named) if is_shell and len(read) < _MOST_SCRIPTS else []

    first = scripts_among([word for word in started if "/" in word or "." in word])
    # A tool's own target, as in `mypy shop.py`, is not started.
    is_known = check.command.is_plain and check.steps[0].words[0].rpartition("/")[2] in registry.BY_PROGRAM
    scripts = [] if is_known else [_text(project, path) for path in reachable(first, called_by)]
    text = "\n".join([*own, _COMMENT.sub("", check.target.definition if check.target else ""), *scripts])
    found = set(map(registry.family, _PROGRAM.findall(text)))
    return found | {"eslint"} if _RUNS_ESLINT.search(text) else found


def _text(project: Project, path: str) -> str:
    return _COMMENT.sub("", (project.read(path) or "")[:_LARGEST_SCRIPT])
