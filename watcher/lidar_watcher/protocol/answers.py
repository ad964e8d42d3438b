"""The shapes of the daemon's answers. The hook path imports this for typing only.

Text in results is already printable, and its secrets are masked. `file` is the exact path.
"""

from typing import Literal, NotRequired, TypedDict

CheckerState = Literal["ok", "partial", "running", "waiting", "failed", "not run"]
# "unchecked": `problems` or a partial checker says why.
Headline = Literal["converged", "open", "checking", "failed", "unchecked"]


class CheckerRow(TypedDict):
    name: str
    kind: Literal["types", "lint", "tests"]
    state: CheckerState
    message: str
    builtIn: NotRequired[bool]
    # It only advises, so it is no doubt about a verdict.
    guess: NotRequired[bool]
    # For a CI check: what declares it, and in the daemon's status how long its last run took.
    origin: NotRequired[str]
    seconds: NotRequired[float]
    # In the daemon status: its result was taken from the store.
    isStored: NotRequired[bool]


class CheckerDetail(CheckerRow):
    count: int | None  # None before its first result
    duration: float | None  # of the last run, in seconds
    reason: str  # why it last ran: "first scan", "src/a.ts changed"
    startedAt: float | None  # wall time; set while it runs, None while it waits for a core


class ErrorRow(TypedDict):
    file: str
    line: int
    column: int
    code: str
    severity: Literal["error", "warning"]
    message: str
    checker: str


class ErrorDetail(ErrorRow):
    id: str  # lasts through line shifts, renames and restarts
    source: str  # the flagged line
    cause: list[str]  # the files whose edit it followed
    # The last run did not reach its file; for a test, files have changed since it ran.
    hidden: bool
    related: str  # the other place that it points to, as `path:line`
    fix: str  # the command that mends it
    agents: list[str]  # the labels of those for whom it is open


class AllErrors(TypedDict):
    errors: list[ErrorRow]
    checkers: list[CheckerRow]
    warnings: list[str]  # on checkers that write


class WatcherHealth(TypedDict):
    mode: Literal["inotify", "events", "polling"]
    files: int
    watches: int
    problem: str  # with its fix; "" if none


class AuditRow(TypedDict):
    name: str
    time: float
    outcome: str
    wrong: bool


class Overview(TypedDict):
    agents: list[str]
    openCount: int
    running: list[str]
    # They are due, and wait for a core or for another worktree.
    queued: list[str]


class DaemonStatus(TypedDict):
    pid: int
    version: str
    root: str
    log: str
    watcher: WatcherHealth
    checkers: list[CheckerRow]
    clients: int
    # Each checker's last self-audit that found it wrong, or else its last. An older daemon sends none.
    audits: NotRequired[list[AuditRow]]
    overview: NotRequired[Overview]


class LastTold(TypedDict):
    time: float
    occasion: str  # "by harness_pgo", "at the stop"
    text: str  # word for word, so not yet printable
    isJson: bool


class UncheckedRow(TypedDict):
    file: str
    agents: list[str]


class NotRunRow(TypedDict):
    name: str
    origin: str  # what calls for it
    advice: str


class AgentRow(TypedDict):
    label: str  # no two in a frame are the same
    open: int
    failures: int
    told: LastTold | None
    answers: int
    cached: int  # answers that waited for no checker
    tokensSaved: int  # an estimate


class Activity(TypedDict):
    time: float
    text: str


class Frame(TypedDict):
    """Of the dashboard's own session and those of the agents at work, taken together."""

    root: str
    headline: Headline
    checkers: list[CheckerDetail]
    open: list[ErrorDetail]  # errors, then warnings that are not in the baseline; the first 10,000
    openCount: int
    failures: list[ErrorDetail]  # new test failures; the first 10,000
    unchecked: list[UncheckedRow]
    notRun: list[NotRunRow]
    baseline: list[ErrorDetail]  # empty unless asked for; the first 10,000
    baselineCount: int
    fixed: list[ErrorDetail]  # what went since the frame before
    history: list[int]  # the open count after each round, oldest first
    activity: list[Activity]  # oldest first
    agents: list[AgentRow]
    problems: list[str]  # a broken config, a watcher that polls, no checker


class HookEvent(TypedDict):
    """The Hook request as the hook path writes it, which has no time to import dataclasses."""

    # "shell" comes before a shell command, and "tools" after any tool calls.
    event: Literal["start", "prompt", "shell", "tools", "stop"]
    session: str  # an MCP connection that sends the same id shares the session
    label: str  # the client's name
    agent: NotRequired[str]  # a sub-agent's id
    source: NotRequired[str]  # start: "startup", "resume" or "compact"
    prompt: NotRequired[str]
    files: NotRequired[list[str]]  # tools: absolute paths that the calls wrote
    shell: NotRequired[bool]  # tools: whether one was a shell command
    canRefuse: NotRequired[bool]  # stop: false where the client has no blocking stop
    awaitsShell: NotRequired[bool]  # tools: another shell call has not returned yet
    background: NotRequired[bool]  # tools, stop: a shell command runs on, and its end may never be told
    subagents: NotRequired[bool]  # stop: those that have not stopped yet are still running


class HookAnswer(TypedDict):
    context: str  # for the model; "" for silence
    refusal: str  # stop: why the agent may not finish; "" lets it
    warning: str  # stop: for the user, of work that is left unchecked
