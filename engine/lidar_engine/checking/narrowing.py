"""What is kept of a run where we, not the project, chose what to check and how."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Run


def narrowed(run: Run, spec: Spec, worktrees: Sequence[str]) -> Run:
    if folders := tuple(f"{folder}/" for folder in (*spec.left_out, *worktrees)):
        run = _without(run, folders)
    if denied := spec.denied_warnings:
        raised = (replace(d, severity="error") if re.match(denied, d.code) else d for d in run.diagnostics)
        run = replace(run, diagnostics=tuple(raised))
    if spec.is_built_in and spec.kind == "types":
        # The linter beside it tells of syntax errors.
        advice = (replace(d, severity="warning", is_advice=True) for d in run.diagnostics if not d.early)
        run = replace(run, diagnostics=tuple(advice))
    return run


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
