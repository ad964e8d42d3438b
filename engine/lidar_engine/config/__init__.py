"""The project's settings: the only place that reads them."""

import os
import posixpath
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from lidar_engine.config.mistakes import describe_mistakes, describe_syntax, did_you_mean, explain
from lidar_engine.core import globs
from lidar_engine.core.errors import ConfigError
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import is_within
from lidar_engine.core.places import CONFIG_NAME
from lidar_engine.core.shell import split_command
from lidar_engine.core.text import MAX_SOURCE_BYTES, decode, printable

CONFIG_FILES = (CONFIG_NAME, "pyproject.toml")
_OUR_TABLE = ("tool", "lidar-harness")
_MENTIONS_US = re.compile(
    r"""^[ \t\["']*(?:tool["'\s]*\.["'\s]*)?lidar.?harness["'\s]*(?:[].]|=\s*\{)""", re.I | re.M
)
_GROUPS = ("file", "line", "column", "code", "severity", "message")


def _runnable(command: list[str]) -> list[str]:
    if not command or not command[0].strip():
        raise ValueError('is empty; name a program, as in ["python3", "tools/check.py"]')
    return command


def _inside(path: str) -> str:
    folder = posixpath.normpath(path)
    if not is_within(folder, "") or folder.startswith("~") or "\0" in folder:
        raise ValueError(f"{path!r} must be relative to the project, and stay inside it")
    return "" if folder == "." else folder


def _project_glob(pattern: str) -> str:
    if not pattern.removeprefix("!").strip():
        raise ValueError('has an empty glob; "**" means every file')
    if re.search(r"\\[\w*]{2}", pattern):
        raise ValueError(f"{pattern!r} has a backslash between folders; write / instead")
    if ".." in pattern.removeprefix("!").split("/"):
        raise ValueError(f"{pattern!r} leaves the project; globs are relative to its top")
    return pattern


def _usable_pattern(pattern: str) -> str:
    try:
        names = set(regex.compile(pattern).groupindex)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    for name in sorted(names - {*_GROUPS, "path", "col"}):
        raise ValueError(f"has a group named {name!r}; {did_you_mean(name, _GROUPS, 'the groups')}")
    if not names & {"file", "path", "message"}:
        raise ValueError(r"needs named groups, as in '^(?P<file>.+?):(?P<line>\d+): (?P<message>.+)'")
    return pattern


def _code(code: str) -> str:
    if not code or re.search(r"[\s,]", code):
        raise ValueError(f'{code!r} is no code; list each on its own, as in ["E501", "D*"]')
    return code


def _checker_name(name: str) -> str:
    if not name.partition(":")[0].strip() or printable(name) != name:
        raise ValueError("is no usable name; write a word, as in [checkers.spelling]")
    return name


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Argv = Annotated[
    list[str],
    BeforeValidator(lambda value: split_command(value) if isinstance(value, str) else value),
    AfterValidator(_runnable),
]
Globs = Annotated[
    list[Annotated[str, AfterValidator(_project_glob)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]

Codes = Annotated[
    list[Annotated[str, AfterValidator(_code)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class CheckerSettings(_Table):
    enabled: bool = True
    command: Argv | None = None
    format: Literal["gnu", "sarif", "usual", "pattern"] | None = None
    pattern: Annotated[str, AfterValidator(_usable_pattern)] | None = None
    include: Globs | None = None
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    cwd: Annotated[str, AfterValidator(_inside)] | None = None
    env: dict[str, str] = {}
    ignore: Codes = []
    when: Literal["edit", "stop"] = "edit"
    sandbox: bool = True

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if (self.format or self.pattern) and not self.command:
            raise ValueError("says how to read the output of a `command`, but has none; add one")
        if self.pattern and self.format not in (None, "pattern"):
            raise ValueError("has both `format` and `pattern`; keep one")
        if self.format == "pattern" and not self.pattern:
            raise ValueError('has format = "pattern" but no `pattern`; add one')
        if self.include == []:
            raise ValueError("has an empty `include`, so no edit would be checked; list globs or remove it")
        return self


class ReviewSettings(_Table):
    disable: list[str] = []


class TestSettings(_Table):
    enabled: bool = False
    command: Argv | None = None
    report: str | None = None
    cwd: Annotated[str, AfterValidator(_inside)] | None = None
    env: dict[str, str] = {}
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1800
    wait: Seconds | None = None

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.report and not self.command:
            raise ValueError("says where the `report` of a `command` is, but has none; add one")
        return self


class Config(_Table):
    debounce: Seconds = 0.05
    wait: Seconds = 30
    hook_wait: Seconds = 3
    exclude: Globs = []
    auto_reset_threshold: Annotated[int, Field(ge=0)] = 15
    review_every: Annotated[int, Field(ge=0)] = 3
    fail_on: Literal["error", "warning"] = "error"
    tell_warnings: bool = True
    ci_checks: bool = True
    idle_exit: Seconds = 600
    memory_budget_mb: Annotated[int, Field(gt=0)] = 4096
    checkers: dict[Annotated[str, AfterValidator(_checker_name)], CheckerSettings] = {}
    review: ReviewSettings = ReviewSettings()
    tests: TestSettings = TestSettings()
    # Checked by `lidar_engine.gates`, since a gate may be completed by another layer.
    gates: dict[str, Any] = {}

    @field_validator("tell_warnings")
    @classmethod
    def _agrees_with_fail_on(cls, tell: bool, known: ValidationInfo) -> bool:
        if not tell and known.data.get("fail_on") == "warning":
            raise ValueError(
                'would hide the warnings that fail_on = "warning" keeps open; remove one of them'
            )
        return tell

    @property
    def tests_wait(self) -> float:
        return self.wait if self.tests.wait is None else self.tests.wait

    def is_told(self, found: Diagnostic) -> bool:
        """To an agent. People see everything."""
        return self.tell_warnings or found.severity != "warning"

    @property
    def is_excluded(self) -> Callable[[str], object]:
        return globs.last_match(tuple(self.exclude))


_KEYS = {
    "": list(Config.model_fields),
    "checkers": list(CheckerSettings.model_fields),
    "tests": list(TestSettings.model_fields),
    "review": list(ReviewSettings.model_fields),
}


def load_config(root: Path) -> Config:
    """Raises ConfigError, which names the file, the key and the fix."""
    return parse_config(lambda name: _read(root, name))


def parse_config(read: Callable[[str], str | None]) -> Config:
    """`read` gives the text of a file in the project's top folder, or None if there is none."""
    for name in CONFIG_FILES:
        text = read(name)
        if text is None or (name != CONFIG_NAME and not _MENTIONS_US.search(text)):
            continue
        try:
            table = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise ConfigError(describe_syntax(name, text, str(error))) from error
        if name != CONFIG_NAME:
            table = _our_table(table, text)
        if "\ufffd" in repr(table):
            raise ConfigError(f"{name}: has text that is not UTF-8; save it as UTF-8")
        try:
            return Config.model_validate(table)
        except ValidationError as error:
            mistakes = [explain(found, _KEYS) for found in error.errors()]
            raise config_error(name, text, mistakes) from error
    return Config()


def table_of(checker: str) -> str:
    """The heading of a checker's table, as a user would write it."""
    return f"[checkers.{checker}]" if re.fullmatch(r"[\w-]+", checker) else f'[checkers."{checker}"]'


def config_error(file: str, text: str, mistakes: list[tuple[tuple[str, ...], str]]) -> ConfigError:
    """Each mistake is the path of a key and what is wrong with it."""
    above = () if file == CONFIG_NAME else _OUR_TABLE
    return ConfigError(describe_mistakes(file, text, [((*above, *key), fault) for key, fault in mistakes]))


def _read(root: Path, name: str) -> str | None:
    """None only if there is no such file: defaults in its place would check the wrong things."""
    path = root / name
    if not os.path.lexists(path):
        return None
    try:
        if path.stat().st_size > MAX_SOURCE_BYTES or not path.is_file():
            raise ConfigError(f"{name}: must be a text file of at most {MAX_SOURCE_BYTES // 2**20} MiB")
        return decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{name}: can't be read ({error.strerror}); mend or remove it") from error


def _our_table(pyproject: dict[str, Any], text: str) -> Any:
    tools = pyproject.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    misplaced = [("tool", key) for key in tools if key != _OUR_TABLE[1]] + [(key,) for key in pyproject]
    for key in misplaced:
        if re.fullmatch(r"lidar.?harness", key[-1], re.IGNORECASE):
            fault = "is not read; did you mean [tool.lidar-harness]?"
            raise ConfigError(describe_mistakes(CONFIG_FILES[1], text, [(key, fault)]))
    return tools.get(_OUR_TABLE[1], {})
