"""Every error of a project: asks its daemon, or else does the work in this process."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lidar_engine.config import Config
from lidar_watcher import client
from lidar_watcher.embedded.verdict import Verdict
from lidar_watcher.protocol.answers import AllErrors
from lidar_watcher.protocol.requests import Errors


def check_project(
    root: str,
    config: Config,
    notify: Callable[[str], None],
    since: str | None = None,
    kind: str | None = None,
) -> Verdict:
    """`kind` limits it to the project's own "lint" or "types" checkers. It starts no daemon."""
    if since is None:
        # There is none, a sandbox is in the way, or it can't serve us.
        with suppress(client.DaemonError):
            if answer := client.ask(root, Errors(ci_checks=kind is None), start=False):
                return _of_kind(answer, kind)
    from lidar_watcher.embedded.oneshot import check_here  # slow to import

    return check_here(Path(root), config, since, kind, notify)


def _of_kind(answer: AllErrors, kind: str | None) -> Verdict:
    checkers = [
        row for row in answer["checkers"] if not kind or (kind == row["kind"] and not row.get("builtIn"))
    ]
    names = {row["name"] for row in checkers}
    return Verdict(
        [row for row in answer["errors"] if row["checker"] in names], checkers, notes=answer["warnings"]
    )
