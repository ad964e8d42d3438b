"""Each notice in words."""

from collections.abc import Callable, Iterable
from typing import Any

from lidar_engine.core import notices
from lidar_engine.core.masking import mask
from lidar_engine.core.notices import Notice
from lidar_engine.core.text import one_line, some_of

_BUILT_IN_SCOPES = {"ruff": "syntax errors and undefined names", "ty": "warnings only"}


def describe(notice: Notice) -> str:
    """Returns a notice as one line, with no secret in it."""
    return one_line(mask(_WORDING[type(notice)](notice)))


def describe_all(every: Iterable[Notice]) -> list[str]:
    return list(map(describe, every))


def _built_ins(notice: notices.BuiltInsRun) -> str:
    tools = " and ".join(f"{tool} ({_BUILT_IN_SCOPES[tool]})" for tool in notice.tools)
    where = ""
    if any(notice.folders):
        where = f" in {some_of(notice.folders)}"
    if "ruff" not in notice.tools:
        return f"No Python type checker is set up{where}, so the built-in ty advises."
    return f"No Python checker is set up{where}, so these built-in ones run: {tools}."


def _not_run(notice: notices.CheckNotRun) -> str:
    advice = one_line(notice.advice, 240).rstrip(".")
    return f"Not run: {notice.name} ({one_line(notice.origin, 80)}): {advice}."


def _needs_trust(notice: notices.NeedsTrust) -> str:
    return (
        f"Not in force until the user runs `lidar-harness trust`: {some_of(notice.tables)}, "
        "which would run code outside the sandbox."
    )


def _corrected(notice: notices.ResultCorrected) -> str:
    return (
        f"A self-audit found that the warm result of {one_line(notice.checker, 80)} was wrong, "
        f"so a cold run replaces it: {one_line(mask(notice.difference), 220)}."
    )


def _may_be_hidden(notice: notices.ErrorsMayBeHidden) -> str:
    missed = ""
    if notice.unreached:
        missed = f"; it could not check {some_of(notice.unreached, 3)}"
    return f"{notice.checker} stopped early, so new errors may be hidden{missed}: {notice.message}"


def _earlier_unfinished(notice: notices.EarlierRunUnfinished) -> str:
    ending = "failed" if notice.failed else "stopped early"
    return f"{notice.checker} {ending} on the base, so old errors may be listed: {notice.message}"


def _unchecked(notice: notices.FilesUnchecked) -> str:
    them = "it" if len(notice.paths) == 1 else "them"
    return f"Not checked, as no checker fully reads {them}: {some_of(notice.paths, 3)}."


_WORDING: dict[type[Notice], Callable[[Any], str]] = {
    notices.TableUnused: lambda it: f"No checker is named {it.name}, so its settings have no effect.",
    notices.CommandsLeaveOut: lambda it: f"These commands leave out: {some_of(it.checkers, 12)}.",
    notices.TurnedOff: lambda it: f"Turned off in the config: {some_of(it.checkers, 12)}.",
    notices.RuffStandsIn: lambda it: (
        "The built-in ruff stands in for pre-commit's, whose version differs, so it only advises."
    ),
    notices.BuiltInsRun: _built_ins,
    notices.CheckNotRun: _not_run,
    notices.MoreNotRun: lambda it: f"Also not run: {some_of(it.names, 12)}; `lidar-harness doctor` says why.",
    notices.FailedAtStart: lambda it: (
        f"{it.checker} already failed, and may have stopped early; only what it says anew is told."
    ),
    notices.PackagesBorrowed: lambda it: (
        "This worktree has no packages installed, so it is checked with the main tree's."
    ),
    notices.NeedsInstall: lambda it: (
        "This worktree has no packages installed, and its lock files differ from the main tree's; "
        f"run {' and '.join(f'`{command}`' for command in it.commands)}."
    ),
    notices.NoSandbox: lambda it: (
        f"There is no sandbox here, as {it.why}; the project's tools run unconfined."
    ),
    notices.NeedsTrust: _needs_trust,
    notices.BaselineLost: lambda it: (
        "The baseline was lost with its store; errors that HEAD does not have are open."
    ),
    notices.BaselineUncertain: lambda it: (
        f"The baseline of {it.checker} is uncertain: files changed first, and {it.why}."
    ),
    notices.OldErrorsMayBeOpen: lambda it: (
        "So old errors may be open too; harness_reset accepts those that stand."
    ),
    notices.CheckerGone: lambda it: f"{it.checker} no longer runs.",
    notices.ResultCorrected: _corrected,
    notices.Worded: lambda it: it.text,
    notices.CheckerFailed: lambda it: f"{it.checker} failed: {it.message}",
    notices.CheckerLost: lambda it: f"{it.checker} is no longer detected, so it can't vouch for the change",
    notices.ErrorsMayBeHidden: _may_be_hidden,
    notices.EarlierRunUnfinished: _earlier_unfinished,
    notices.OutputWithheld: lambda it: (
        f"the base was checked without {', '.join(it.folders)}, so old errors in its users may be listed"
    ),
    notices.DependenciesChanged: lambda it: (
        f"{it.file} changed, and the base was checked with the packages installed now, "
        "so an error that an upgrade causes counts as old"
    ),
    notices.FilesUnchecked: _unchecked,
}
