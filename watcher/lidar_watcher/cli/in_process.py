"""`check` with no daemon: runs the checkers from this process, and leaves none behind."""

import contextlib
import signal
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from lidar_engine.config import Config
from lidar_engine.core.masking import mask
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.places import cache_folder, make_private
from lidar_engine.core.text import one_line
from lidar_engine.git.merge_base import merge_base
from lidar_engine.oneshot import Checked, scan
from lidar_engine.since.compare import compare
from lidar_watcher.cli.parser import complain
from lidar_watcher.cli.verdict import Verdict
from lidar_watcher.protocol.answers import CheckerRow, CheckerState, ErrorRow

_STATES: dict[str, CheckerState] = {"complete": "ok", "partial": "partial", "failed": "failed"}


def check_here(root: Path, config: Config, since: str | None) -> Verdict:
    with _own_caches(root) as caches:
        result = anyio.run(_until_told_to_end, root, config, since, caches)
    if isinstance(result, int):
        raise SystemExit(128 + result)
    return result


async def _until_told_to_end(root: Path, config: Config, since: str | None, caches: Path) -> Verdict | int:
    """Or the signal that came first. A cancelled CI job then leaves no checker and no copy."""
    results: list[Verdict | int] = []
    # Under `nohup` a hang-up stays ignored.
    endings = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) != signal.SIG_IGN]

    async def work() -> None:
        results.append(await _check(root, config, since, caches))
        tasks.cancel_scope.cancel()

    with anyio.open_signal_receiver(*endings) as signals:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(work)
            results.append(await anext(signals))
            tasks.cancel_scope.cancel()
    return results[0]


async def _check(root: Path, config: Config, since: str | None, caches: Path) -> Verdict:
    commit = None if since is None else await merge_base(str(root), since)
    now = await scan(root, config, caches / "tree")
    checkers = list(map(_state, now))
    if commit is None:
        return Verdict(_rows(now), checkers)
    result = await compare(root, commit, now, config, caches / "base")
    doubts, notes = list(map(_safe, result.doubts)), list(map(_safe, result.notes))
    return Verdict(_rows(result.checked), checkers, True, result.older, doubts, notes)


def _state(checked: Checked) -> CheckerRow:
    spec, run = checked.spec, checked.run
    return {
        "name": one_line(spec.name),
        "kind": spec.kind,
        "state": _STATES[run.outcome],
        "message": _safe(run.message),
    }


def _rows(results: Iterable[Checked]) -> list[ErrorRow]:
    """An error in a file that two packages share is listed once."""
    rows: dict[tuple[str, Diagnostic], ErrorRow] = {}
    for checked in results:
        texts = {sighting.diagnostic.file: sighting.text for sighting in checked.sightings}
        lines = {path: text.split("\n") for path, text in texts.items()}
        for found in (sighting.diagnostic for sighting in checked.sightings):
            source = "".join(lines[found.file][found.line - 1 : found.line])
            row = ErrorRow(
                file=found.file,
                line=found.line,
                column=found.column,
                code=one_line(found.code),
                severity=found.severity,
                message=_safe(found.message, source),
                checker=one_line(checked.spec.name),
            )
            rows.setdefault((checked.spec.tool, found), row)
    return list(rows.values())


def _safe(message: str, source: str = "") -> str:
    return one_line(mask(message, source)) if message else ""


@contextlib.contextmanager
def _own_caches(root: Path) -> Iterator[Path]:
    with contextlib.ExitStack() as stack:
        try:
            folder = Path(make_private(f"{cache_folder(root)}/check"))
            lock = FileLock(folder / "lock")
            try:
                stack.enter_context(lock.acquire(timeout=1))
            except Timeout:
                complain("waiting for another check of this project to finish")
                stack.enter_context(lock.acquire())
        except OSError:  # a sandbox, or a home folder that is read-only
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lidar-harness-")))
        yield folder
