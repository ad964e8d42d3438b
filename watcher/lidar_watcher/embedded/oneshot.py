"""Checking with no daemon: runs the checkers from this process, and leaves none behind."""

import contextlib
import signal
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import anyio
from filelock import FileLock, Timeout

from lidar_engine.checking.trust import Condition
from lidar_engine.compare.broken import without_broken_ones
from lidar_engine.compare.scan import Checked, scan
from lidar_engine.compare.since import errors_since
from lidar_engine.config import Config
from lidar_engine.core.notices import ErrorsMayBeHidden, Notice
from lidar_engine.core.places import cache_folder, make_private
from lidar_engine.git.merge_base import merge_base
from lidar_engine.report.notices import describe_all
from lidar_watcher.daemon.handlers.rows import checker_row, error_rows
from lidar_watcher.embedded.verdict import Verdict
from lidar_watcher.protocol.answers import ErrorRow

_Result = TypeVar("_Result")


def check_here(
    root: Path, config: Config, since: str | None, kind: str | None, notify: Callable[[str], None]
) -> Verdict:
    return with_caches(root, notify, lambda caches: _check(root, config, since, kind, caches))


def with_caches(
    root: Path, notify: Callable[[str], None], work: Callable[[Path], Awaitable[_Result]]
) -> _Result:
    """Gives `work` a folder that no other process is using."""
    with _own_caches(root, notify) as caches:
        return run_until_told_to_end(lambda: work(caches))


def run_until_told_to_end(work: Callable[[], Awaitable[_Result]]) -> _Result:
    """A signal ends it, and then us."""
    result = anyio.run(_until_told_to_end, work)
    if isinstance(result, int):
        raise SystemExit(128 + result)
    return result


async def _until_told_to_end(check: Callable[[], Awaitable[_Result]]) -> _Result | int:
    """Or the signal that came first. A cancelled CI job then leaves no checker behind."""
    results: list[_Result | int] = []
    # Under `nohup` a hang-up stays ignored.
    endings = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) != signal.SIG_IGN]

    async def work() -> None:
        results.append(await check())
        tasks.cancel_scope.cancel()

    with anyio.open_signal_receiver(*endings) as signals:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(work)
            results.append(await anext(signals))
            tasks.cancel_scope.cancel()
    return results[0]


async def _check(root: Path, config: Config, since: str | None, kind: str | None, caches: Path) -> Verdict:
    commit = None if since is None else await merge_base(str(root), since)
    warnings: list[Notice] = []
    now = await scan(
        root,
        config,
        caches / "tree",
        is_wanted=lambda spec: (
            not kind or (kind == spec.kind and not spec.origin.is_built_in and spec.when == "edit")
        ),
        warn=warnings.append,
    )
    conditions = {each.spec: Condition.after(each.spec, each.run) for each in now}
    checkers = [checker_row(*each) for each in (await without_broken_ones(root, conditions, commit)).items()]
    if commit is None:
        shown = [
            replace(c, sightings=tuple(s for s in c.sightings if not s.diagnostic.is_suppressed)) for c in now
        ]
        return Verdict(_rows(shown), checkers, notes=describe_all(warnings))
    result = await errors_since(root, commit, now, config, caches / "base")
    doubts, notes = describe_all(result.doubts), describe_all([*warnings, *result.notes])
    explained = {each.checker for each in result.doubts if isinstance(each, ErrorsMayBeHidden)}
    return Verdict(_rows(result.checked), checkers, True, result.older, doubts, notes, explained)


def _rows(results: Iterable[Checked]) -> list[ErrorRow]:
    return error_rows((checked.spec, sighting) for checked in results for sighting in checked.sightings)


@contextlib.contextmanager
def _own_caches(root: Path, notify: Callable[[str], None]) -> Iterator[Path]:
    with contextlib.ExitStack() as stack:
        try:
            folder = Path(make_private(f"{cache_folder(root)}/check"))
            lock = FileLock(folder / "lock")
            try:
                stack.enter_context(lock.acquire(timeout=1))
            except Timeout:
                notify("waiting for another check of this project to finish")
                stack.enter_context(lock.acquire())
        except OSError:  # a sandbox, or a home folder that is read-only
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lidar-harness-")))
        yield folder
