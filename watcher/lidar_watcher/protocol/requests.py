"""What a client can ask of the daemon, and the type of each answer.

On the wire a request is a JSON object: its fields in camelCase, beside `op` and the versions.
"""

import os
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Generic, Literal, TypeVar

from lidar_watcher.protocol.answers import AllErrors, DaemonStatus, HookAnswer

Answer = TypeVar("Answer")
JsonObject = dict[str, Any]
# Each kind of request, by its `op`.
KINDS: dict[str, type["Request[Any]"]] = {}


@cache
def _camel_case(name: str) -> str:
    return name[0] + name.title().replace("_", "")[1:]


@dataclass(frozen=True, kw_only=True)
class Request(Generic[Answer]):
    op: ClassVar[str]
    # For the daemon, which checks what it receives with pydantic.
    __pydantic_config__: ClassVar[Any] = {"alias_generator": _camel_case}

    environ: dict[str, str] = field(default_factory=os.environ.copy)
    asked_at: int = field(default_factory=time.time_ns)

    def __init_subclass__(cls, op: str = "") -> None:
        super().__init_subclass__()
        if op:
            cls.op, KINDS[op] = op, cls

    def as_message(self) -> JsonObject:
        return {_camel_case(name): value for name, value in vars(self).items()} | {"op": self.op}


@dataclass(frozen=True, kw_only=True)
class GetStatus(Request[DaemonStatus], op="status"):
    """Like Stop, it works across all versions."""

    # Whether to say what the agents have open, which takes longer.
    overview: bool = False


@dataclass(frozen=True, kw_only=True)
class Stop(Request[JsonObject], op="stop"):
    """Answered once the sessions are stored and the checkers have ended."""


@dataclass(frozen=True, kw_only=True)
class Errors(Request[AllErrors | None], op="errors"):
    """Answered once every checker has finished. None if the client must run them itself."""

    ci_checks: bool = True


@dataclass(frozen=True, kw_only=True)
class Recheck(Request[JsonObject], op="recheck"):
    """Every checker runs again, cold."""


@dataclass(frozen=True, kw_only=True)
class SessionRequest(Request[Answer]):
    session: str
    # The client's name, and a sub-agent's id.
    label: str = ""
    agent: str = ""
    # The client has used this session before, so it is lost if the daemon does not know it.
    resumed: bool = False


@dataclass(frozen=True, kw_only=True)
class Attach(SessionRequest[JsonObject], op="attach"):
    """The connection stays open after the answer, and keeps the daemon alive."""

    begin: bool = False


@dataclass(frozen=True, kw_only=True)
class Watch(SessionRequest[None], op="watch"):
    """A Frame now and after each change."""

    baseline: bool = False
    # Where a list is cut, the errors that match this filter are kept first.
    filter: str = ""


@dataclass(frozen=True, kw_only=True)
class Hook(SessionRequest[HookAnswer], op="hook"):
    """A HookEvent, as the daemon reads it."""

    event: Literal["start", "prompt", "shell", "tools", "stop"]
    source: str = ""
    prompt: str = ""
    files: tuple[str, ...] = ()
    shell: bool = False
    can_refuse: bool = True
    awaits_shell: bool = False
    background: bool = False
    subagents: bool = False


# The MCP tools. Each field is an argument of the tool, and the answer is the tool's.


@dataclass(frozen=True, kw_only=True)
class Init(SessionRequest[JsonObject], op="init"):
    task_message: str = ""
    commands: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Pgo(SessionRequest[JsonObject], op="pgo"):
    wait_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Reset(SessionRequest[JsonObject], op="reset"):
    commands: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class ListErrors(SessionRequest[JsonObject], op="list"):
    show: Literal["open", "baseline", "all"] = "open"
    path: str = ""
    offset: int = 0


@dataclass(frozen=True, kw_only=True)
class ReviewWork(SessionRequest[JsonObject], op="review"):
    files: tuple[str, ...] | None = None
    scan_git_diff: bool = True


@dataclass(frozen=True, kw_only=True)
class RunTests(SessionRequest[JsonObject], op="tests"):
    wait_seconds: float | None = None
