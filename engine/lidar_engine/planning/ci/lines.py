"""What the project's files declare: jobs, each a sequence of shell lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from lidar_engine.checking.by_status.options import FileFilter
from lidar_engine.checking.project import Project
from lidar_engine.source.bounded_yaml import TooLarge, load_yaml

SH = ("sh", "-c")
STRICT_SH = ("sh", "-e", "-c")


@dataclass(frozen=True, slots=True)
class Line:
    """One step, hook or target, as the project wrote it."""

    text: str
    # Where it is declared; and the same for people, as in "the `lint` target in Makefile".
    file: str
    number: int
    origin: str
    # What the project calls it, which may say what it is for.
    name: str = ""
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    shell: tuple[str, ...] = SH
    # It is a step of a CI service, which starts from a fresh checkout.
    is_in_ci: bool = False
    # It runs in the same shell as the line before it.
    continues: bool = False
    # False where its failure is ignored.
    is_enforced: bool = True
    # Why it can't be run here.
    obstacle: str = ""
    is_hook: bool = False
    files: FileFilter | None = None
    stages_work: bool = False
    # For a hook that brings its own copy of a tool: that copy's version, and its program if it is installed.
    pinned: str = ""
    program: str = ""
    # Another line runs it, so it only says which tool that is.
    is_hint: bool = False
    # For a line of our own making: the shell that comes before it, and the command that a person would type.
    prelude: str = ""
    label: str = ""

    @property
    def passes_files(self) -> bool:
        """Whether the line is a hook that gets its files as arguments."""
        return self.files is not None and self.files.passes_files


@dataclass(frozen=True, slots=True)
class CiJob:
    """Lines that run one after another, on one copy of the tree."""

    lines: Sequence[Line]
    # For a job of a CI service: its name there, and the jobs whose built files it takes.
    name: str = ""
    takes_from: tuple[str, ...] = ()


def unreadable_job(name: str, file: str, obstacle: str, number: int = 1) -> CiJob:
    """Returns a job that stands for a file, or a part of one, that can't be read, so that it is named."""
    return CiJob([Line("", file, number, file, name, obstacle=obstacle)])


def script_origin(name: str, manifest: str) -> str:
    return f"the `{name}` script in {manifest}"


class UnreadableFile(Exception):
    def __init__(self, path: str, fault: str) -> None:
        self.path, self.fault = path, fault


class Text(str):
    """A scalar of a YAML file, with the number of its line."""

    number = 1


def number_of(value: object) -> int:
    return value.number if isinstance(value, Text) else 1


def read_yaml(project: Project, path: str) -> Any:
    """Reads a file with each scalar as a Text, so `on` and `3.10` stay as written. Raises UnreadableFile."""
    try:
        return load_yaml(project.read(path) or "", _TextLoader)
    except TooLarge as error:
        raise UnreadableFile(path, error.problem) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UnreadableFile(
            path, f"it is not valid YAML ({getattr(error, 'problem', 'too deep')})"
        ) from None


def items(value: Any) -> list[Any]:
    """Returns a list as it is, and a single value as a list of one."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def texts(value: Any) -> list[str]:
    return [each for each in items(value) if isinstance(each, str)]


def is_true(value: object) -> bool:
    return isinstance(value, str) and value.lower() in ("true", "yes", "on")


def is_false(value: object) -> bool:
    return isinstance(value, str) and value.lower() in ("false", "no", "off")


def line_with(text: str, start: int) -> int:
    """Returns the number of the line in which this offset lies."""
    return text.count("\n", 0, max(start, 0)) + 1


def line_of_script(project: Project, manifest: str, name: str) -> int:
    text = project.read(manifest) or ""
    return line_with(text, text.find(f'"{name}"', max(text.find('"scripts"'), 0)))


class Reference(list[str]):
    """GitLab's `!reference [job, key]`."""


class _TextLoader(yaml.SafeLoader):
    """A loader that resolves nothing but merge keys."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012


def _text(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> Text:
    text = Text(node.value)
    text.number = node.start_mark.line + 1
    return text


_TextLoader.add_constructor("tag:yaml.org,2002:str", _text)
_TextLoader.add_constructor("!reference", lambda loader, node: Reference(each.value for each in node.value))
