"""The script steps that were seen to rewrite or delete tracked files. Plans leave them out."""

import json
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lidar_engine.checking.project import Project
from lidar_engine.core.places import make_private, state_path
from lidar_engine.core.stamps import digest_of
from lidar_engine.source.languages import source_language


def step_key(project: Project, folder: str, words: Sequence[str], line: str) -> str:
    """It changes with the step's line and with the script that it runs, so a mended step runs again."""
    named = (posixpath.normpath(posixpath.join(folder, word)) for word in words[:2] if source_language(word))
    return digest_of(ascii((folder, line, [project.read(path) for path in named])).encode())


def files_written_by(project: Project, key: str) -> list[str]:
    with suppress(ValueError):
        return [str(path) for path in json.loads(project.read(str(_record(project.root, key))) or "[]")]
    return []


def record_writes(root: Path, key: str, paths: Sequence[str]) -> None:
    """Raises OSError."""
    make_private(str(_record(root, key).parent))
    _record(root, key).write_text(json.dumps(paths))


def _record(root: Path, key: str) -> Path:
    return Path(state_path(root), "writing-steps", key)
