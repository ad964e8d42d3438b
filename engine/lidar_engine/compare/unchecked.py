"""The changed source files that no checker of a scan read."""

from collections.abc import Iterable
from pathlib import Path

from lidar_engine.checking.coverage import LastRun, unchecked
from lidar_engine.compare.scan import Checked
from lidar_engine.config import Config
from lidar_engine.core.notices import FilesUnchecked, Notice
from lidar_engine.git.ignored import ignored_among


def name_unchecked(
    root: Path, changed: Iterable[str], scanned: Iterable[Checked], config: Config
) -> list[Notice]:
    """One notice, or none. It blocks."""
    unread = unchecked(changed, [LastRun(each.spec, each.run) for each in scanned])
    present = [path for path in unread if not config.is_excluded(path) and (root / path).is_file()]
    ignored = ignored_among(str(root), present)
    paths = tuple(path for path in present if path not in ignored)
    return [FilesUnchecked(paths)] if paths else []
