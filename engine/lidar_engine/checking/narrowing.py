"""What is kept of a run, and how gravely, beyond what the tool itself says."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from lidar_engine.checking.spec import Spec
from lidar_engine.core.given_secrets import given_secrets
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic, Run

_LONGEST_MESSAGE = 20_000


def narrowed(run: Run, spec: Spec, worktrees: Sequence[str]) -> Run:
    run = _safe_to_keep(run)
    if folders := tuple(f"{folder}/" for folder in (*spec.filters.left_out, *worktrees)):
        run = _without(run, folders)
    if denied := spec.filters.denied_warnings:
        raised = (replace(d, severity="error") if re.match(denied, d.code) else d for d in run.diagnostics)
        run = replace(run, diagnostics=tuple(raised))
    if limit := spec.filters.max_warnings:  # with 0, each tool has already made its warnings errors
        run = _over_budget(run, limit)
    if spec.filters.ignored:
        dropped = set(filter(spec.filters.ignoring, {found.code for found in run.diagnostics}))
        # A syntax error hides other errors, and so can't be left untold.
        run = replace(run, diagnostics=tuple(d for d in run.diagnostics if d.code not in dropped or d.early))
    if spec.filters.noise:
        run = replace(
            run, diagnostics=tuple(d for d in run.diagnostics if not re.match(spec.filters.noise, d.message))
        )
    if spec.origin.is_built_in and spec.kind == "types":
        # The linter beside it tells of syntax errors.
        advice = (replace(d, severity="warning", is_advice=True) for d in run.diagnostics if not d.early)
        run = replace(run, diagnostics=tuple(advice))
    if spec.origin.is_guess:
        advice = (replace(d, severity="warning", is_advice=True, is_promoted=False) for d in run.diagnostics)
        run = replace(run, diagnostics=tuple(advice))
    return run


def _over_budget(run: Run, limit: int) -> Run:
    if sum(found.severity == "warning" for found in run.diagnostics) <= limit:
        return run
    promoted = (
        replace(found, severity="error", is_promoted=True) if found.severity == "warning" else found
        for found in run.diagnostics
    )
    return replace(run, diagnostics=tuple(promoted))


def _without(run: Run, folders: tuple[str, ...]) -> Run:
    def outside(paths: frozenset[str]) -> frozenset[str]:
        """The same object where it can be, since others compare it with the last run's."""
        inside = {path for path in paths if path.startswith(folders)}
        return paths - inside if inside else paths

    was_unreached = bool(run.unreached)
    run = replace(
        run,
        diagnostics=tuple(found for found in run.diagnostics if not found.file.startswith(folders)),
        checked=run.checked and outside(run.checked),
        unreached=outside(run.unreached),
    )
    return (
        replace(run, outcome="complete", message="")
        if run.outcome == "partial" and was_unreached and not run.unreached
        else run
    )


def _safe_to_keep(run: Run) -> Run:
    """Messages get stored and printed, so none is endless or holds a secret."""
    if any(len(found.message) > _LONGEST_MESSAGE for found in run.diagnostics):
        run = replace(run, diagnostics=tuple(map(_cut, run.diagnostics)))
    given = given_secrets()
    if any(found.output or _masked(found.message, given) != found.message for found in run.diagnostics):
        masked = (
            replace(d, message=_masked(d.message, given), output=mask(d.output)) for d in run.diagnostics
        )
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
