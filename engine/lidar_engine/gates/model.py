"""Gates, their results and their errors."""

import inspect
import math
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeVar, get_args

from lidar_engine.core.errors import ConfigError, UserError

T = TypeVar("T")
GateCommand = str | Sequence[str]
OnFail = Literal["rollback", "resume-fix", "autofix"]
OnExhausted = Literal["throw", "return-fail"]
ResumeFix = Callable[[str, "Gate"], bool | Awaitable[bool]]
OnEvent = Callable[["GateEvent"], object]

_DRY_RUN_VARIABLES = ("LIDAR_HARNESS_DRY_RUN", "FLOWCAST_DRY_RUN")
_OFF = ("", "0", "false", "no", "off")


@dataclass(frozen=True)
class Gate:
    """A command that must exit 0. A string or a one-item list goes to `sh -c`; a longer list is argv."""

    name: str
    cmd: GateCommand
    _: KW_ONLY
    cwd: str | os.PathLike[str] | None = None
    on_fail: OnFail = "rollback"
    autofix_cmd: GateCommand | None = None
    # For each of the gate's commands.
    timeout_ms: float | None = None
    resume_fix: ResumeFix | None = None
    # The fixer where there is no `resume_fix`. It gets the failure on stdin.
    resume_cmd: GateCommand | None = None
    max_resume_attempts: int = 1
    on_exhausted: OnExhausted = "throw"
    on_event: OnEvent | None = None

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise ConfigError(f"gate {self.name!r}: {problem}")

    def _problem(self) -> str | None:
        if not isinstance(self.name, str) or not self.name.strip():
            return "its name must be some text"
        if not is_command(self.cmd):
            return "cmd must be a command, as a string or a list of strings"
        for field in ("autofix_cmd", "resume_cmd"):
            if getattr(self, field) is not None and not is_command(getattr(self, field)):
                return f"{field} must be a command, as a string or a list of strings"
        for field, allowed in (("on_fail", get_args(OnFail)), ("on_exhausted", get_args(OnExhausted))):
            if getattr(self, field) not in allowed:
                return f"{field} is {getattr(self, field)!r}; use one of {', '.join(allowed)}"
        if self.on_fail == "autofix" and self.autofix_cmd is None:
            return "the autofix policy needs an autofix_cmd"
        if self.timeout_ms is not None and not is_amount(self.timeout_ms):
            return "timeout_ms must be a number, 0 or more"
        if type(self.max_resume_attempts) is not int or self.max_resume_attempts < 0:
            return "max_resume_attempts must be a whole number, 0 or more"
        return None


@dataclass(frozen=True)
class GateResult:
    name: str
    passed: bool
    # Runs of the gate's `cmd`.
    attempts: int
    output: str
    autofixed: bool = False
    resume_fixed: bool = False
    dry_run: bool = False
    exit_code: int = 0


@dataclass(frozen=True)
class GateEvent:
    name: str
    status: Literal["pass", "fail"]
    attempts: int
    exit_code: int


class GateError(Exception):
    """A gate stayed red. `gate`, `output` and `exit_code` are the first failure's; `results` has all."""

    def __init__(self, results: Sequence[GateResult]) -> None:
        super().__init__(results)
        self.results = list(results)
        self.failures = [result for result in results if not result.passed]
        first = self.failures[0]
        self.gate, self.output, self.exit_code = first.name, first.output, first.exit_code

    def __str__(self) -> str:
        return "; ".join(f"gate {r.name!r} failed (exit status {r.exit_code})" for r in self.failures)


class GuardError(UserError):
    """The guard refused, or could not restore everything. `remaining` lists what it left."""

    def __init__(self, message: str, remaining: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.remaining = list(remaining)


def is_dry_run() -> bool:
    """Whether LIDAR_HARNESS_DRY_RUN or FLOWCAST_DRY_RUN is on."""
    return any(os.environ.get(name, "").strip().lower() not in _OFF for name in _DRY_RUN_VARIABLES)


def is_command(value: object) -> bool:
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not words:
        return False
    return all(isinstance(word, str) and "\0" not in word for word in words) and bool(words[0].strip())


def is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


async def awaited(value: T | Awaitable[T]) -> T:
    """What a callback returned, whether it is plain or async."""
    return await value if inspect.isawaitable(value) else value
