"""What is kept of a run, and how gravely, beyond what the tool itself says."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from lidar_engine.checking.command import count_warnings, promoted
from lidar_engine.checking.spec import Filters, Spec
from lidar_engine.core.given_secrets import given_secrets
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic, Run

_LONGEST_MESSAGE = 20_000


def narrowed(run: Run, spec: Spec, worktrees: Sequence[str]) -> Run:
    """Returns the run after the spec's filters, without what lies in nested `worktrees`."""
    filters = spec.filters
    run = _safe_to_keep(run)
    if folders := tuple(f"{folder}/" for folder in (*filters.left_out, *worktrees)):
        run = _without(run, folders)

    findings = run.diagnostics
    if filters.denied_warnings:
        findings = _with_denied_as_errors(findings, filters.denied_warnings)
    # With a budget of 0, each tool has already made its warnings errors.
    if filters.max_warnings and count_warnings(findings) > filters.max_warnings:
        findings = tuple(map(promoted, findings))
    if filters.ignored:
        findings = _without_ignored(findings, filters)
    if filters.noise:
        findings = tuple(found for found in findings if not re.match(filters.noise, found.message))
    if spec.origin.is_built_in and spec.kind == "types":
        # The linter beside it tells of syntax errors.
        findings = tuple(_as_advice(found) for found in findings if not found.is_first_stage)
    if spec.origin.is_guess:
        findings = tuple(replace(_as_advice(found), is_promoted=False) for found in findings)
    if findings is run.diagnostics:
        return run
    return replace(run, diagnostics=findings)


def _as_advice(found: Diagnostic) -> Diagnostic:
    return replace(found, severity="warning", is_advice=True)


def _with_denied_as_errors(findings: Sequence[Diagnostic], codes: str) -> tuple[Diagnostic, ...]:
    judged = []
    for found in findings:
        if re.match(codes, found.code):
            found = replace(found, severity="error")
        judged.append(found)
    return tuple(judged)


def _without_ignored(findings: Sequence[Diagnostic], filters: Filters) -> tuple[Diagnostic, ...]:
    dropped = set(filter(filters.ignoring, {found.code for found in findings}))
    # A syntax error hides other errors, and so can't be left untold.
    return tuple(found for found in findings if found.code not in dropped or found.is_first_stage)


def _without(run: Run, folders: tuple[str, ...]) -> Run:
    """Returns the run without these folders. It is complete if it fell short only there."""
    was_unreached = bool(run.unreached)
    run = replace(
        run,
        diagnostics=tuple(found for found in run.diagnostics if not found.file.startswith(folders)),
        checked=run.checked and _outside(run.checked, folders),
        unreached=_outside(run.unreached, folders),
    )
    if run.outcome == "partial" and was_unreached and not run.unreached:
        return replace(run, outcome="complete", message="")
    return run


def _outside(paths: frozenset[str], folders: tuple[str, ...]) -> frozenset[str]:
    inside = {path for path in paths if path.startswith(folders)}
    if not inside:
        return paths  # the same object, since others compare it with the last run's
    return paths - inside


def _safe_to_keep(run: Run) -> Run:
    """Messages get stored and printed, so none is endless or holds a secret."""
    if any(len(found.message) > _LONGEST_MESSAGE for found in run.diagnostics):
        run = replace(run, diagnostics=tuple(map(_cut, run.diagnostics)))
    given = given_secrets()
    if any(found.output or _masked(found.message, given) != found.message for found in run.diagnostics):
        masked = []
        for found in run.diagnostics:
            masked.append(replace(found, message=_masked(found.message, given), output=mask(found.output)))
        run = replace(run, diagnostics=tuple(masked))
    return run


@lru_cache(maxsize=20_000)  # each run brings the same messages again
def _masked(message: str, given: frozenset[str]) -> str:
    return mask(message)


def _cut(found: Diagnostic) -> Diagnostic:
    if len(found.message) <= _LONGEST_MESSAGE:
        return found
    return replace(
        found, message=f"{found.message[:_LONGEST_MESSAGE]}… (cut at {_LONGEST_MESSAGE:,} characters)"
    )
