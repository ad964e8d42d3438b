"""Every error of a project: asks its daemon, or else does the work in this process."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lidar_engine.config import Config
from lidar_watcher import client
from lidar_watcher.embedded.verdict import Verdict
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
            answer = client.ask(root, Errors(), start=False)
            checkers = [
                r for r in answer["checkers"] if not kind or (kind == r["kind"] and not r.get("builtIn"))
            ]
            names = {row["name"] for row in checkers}
            return Verdict(
                [row for row in answer["errors"] if row["checker"] in names],
                checkers,
                notes=answer["warnings"],
            )
    from lidar_watcher.embedded.oneshot import check_here  # slow to import

    return check_here(Path(root), config, since, kind, notify)
