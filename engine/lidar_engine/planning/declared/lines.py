"""A piece of shell that a project runs, and what its name says of its purpose."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from lidar_engine.checking.project import Project

_CHECK = re.compile(
    r"\w*lint(?:s|ers?|ing)?|(?:type|spell|static|style|fmt|format)?check(?:s|ers?|ing)?|typ(?:es?|ing)"
    r"|(?:code)?style|vet|mypy|pyright|flake8?|flakes|pep8|ruff|clippy|tsc|analy[sz]e|analysis|qa|quality"
    r"|spelling|precommit"
)
_OTHER_WORK = re.compile(
    r"install\w*|setup|set|deps|dependencies|requirements|v?env|download|cache|restore|upload|update|clean"
    r"|fix|autofix|generate|gen|watch|publish|deploy|release|out|help"
)
# What a word that can't be worked out becomes: one that only a shell could fill in.
UNKNOWN = "${_unknown}"


@dataclass(frozen=True, slots=True)
class Hook:
    """What pre-commit adds to a command."""

    name: str
    # Regular expressions. A file is passed if it matches all of `files`, and none of `exclude`.
    files: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def takes(self, path: str) -> bool:
        """Raises re.error."""
        is_wanted = all(re.search(pattern, path) for pattern in self.files)
        return is_wanted and not any(re.search(pattern, path) for pattern in self.exclude)


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    # As in "the `lint` target in Makefile".
    origin: str
    folder: str = ""
    # Whether it is there to check, so that a program which we don't know is a check too.
    is_check: bool = False
    # False where its failure is ignored.
    is_enforced: bool = True
    # The project names the tool and gives it no arguments, so a detected checker does the same work.
    is_plain: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    hook: Hook | None = None


class Unreadable(Exception):
    """Its arguments are a file's path, and what is wrong with it."""


def names_a_check(name: str) -> bool:
    """`lint`, `check-types` and "Run linting checks" do; `lint:fix` and "Install linters" don't."""
    return any(map(_CHECK.fullmatch, _words(name))) and not names_other_work(name)


def names_other_work(name: str) -> bool:
    return any(map(_OTHER_WORK.fullmatch, _words(name)))


def names_formatting(name: str) -> bool:
    return not {"format", "formatting", "fmt", "prettier", "black"}.isdisjoint(_words(name))


def read_yaml(project: Project, path: str) -> Any:
    """Every scalar is text, so `on` and `3.10` stay as they are written. Raises Unreadable."""
    try:
        return yaml.load(project.read(path) or "", _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Unreadable(path, f"it is not valid YAML ({getattr(error, 'problem', 'too deep')})") from None


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class _TextLoader(yaml.SafeLoader):
    """Merge keys are all that it resolves."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012


def _words(name: str) -> list[str]:
    humps = re.sub(r"(?<=[a-z])(?=Check|Lint)", " ", name)  # as in Gradle's `spotlessCheck`
    return re.findall(r"[a-z\d]+", humps.lower().replace("pre-commit", "precommit"))
