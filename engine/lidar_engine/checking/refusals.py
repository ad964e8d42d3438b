"""Whether a run went wrong because the sandbox refused it something. Ask while the rules are in force."""

from collections.abc import Iterable
from pathlib import Path

from lidar_engine.checking.spec import Spec
from lidar_engine.config import table_of
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.text import one_line
from lidar_engine.process import sandbox

_QUOTED = 140


def refusal_behind(run: Run, cwd: Path, *, ran_in_mirror: bool) -> sandbox.Refusal | None:
    """Returns what the sandbox refused, if that is why the run failed, or is what it reports as a finding."""
    if run.is_not_run:
        return None
    if run.outcome == "failed" and (refusal := sandbox.last_refusal()):
        return refusal
    if ran_in_mirror:
        return None  # its words name the project's paths, where it ran on the mirror's
    if run.outcome == "failed":
        return sandbox.refusal_in(run.message, cwd)
    for found in run.diagnostics:
        if found.line == found.column == 1 and "/" in found.message:
            refusal = sandbox.refusal_in(found.message, cwd)
            if refusal and refusal.path and refusal.path in found.message:
                return refusal
    return None


def is_only_a_refusal(findings: Iterable[Diagnostic], stderr: str, cwd: Path) -> bool:
    """Whether all that was read is a shell's complaint of a refusal, which has the form of a finding."""
    refusal = sandbox.refusal_in(stderr, cwd)
    if refusal is None or not refusal.path:
        return False
    return all(found.message in refusal.line for found in findings)


def explain_refusal(spec: Spec, refusal: sandbox.Refusal) -> str:
    """Returns the message of the failed run, which says how to lift the sandbox."""
    verb = "refused it" if refusal.path else "seems to have refused it"
    line = one_line(mask(refusal.line))
    if len(line) > _QUOTED:
        line = f"…{line[-_QUOTED:]}"  # the path and the cause stand at the end
    table = table_of(spec.name.partition("#")[0])
    return (
        f"our sandbox {verb} something ({line}); to run it unconfined, "
        f"set `sandbox = false` in {table} and run `lidar-harness trust`"
    )
