"""Writes a set of files: all of them or none, and each one whole."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lidar_engine.core.errors import ConfigError, UserError


@dataclass(frozen=True)
class Change:
    path: Path
    before: str | None  # None: no such file
    after: str | None
    mode: int = 0o666  # of a new file, before the umask
    shown: bool = True  # False for our own bookkeeping
    ours: str = ""  # the entries that it adds or removes, as a file of their own


def unusable(path: Path, why: object) -> ConfigError:
    return ConfigError(f"{path}: {why}. Nothing was changed.")


def read(path: Path) -> str | None:
    """With its byte-order mark and line ends as they are; None if there is no such file."""
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        raise unusable(path, "not a regular file" if path.exists() else "a link to a file that is missing")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise unusable(path, "not UTF-8 text") from None
    except OSError as error:
        raise unusable(path, error.strerror) from error


def check_writable(changes: Sequence[Change]) -> None:
    for change in changes:
        real = change.path.resolve()
        # A rename would replace a read-only file, but its owner meant it to stay.
        if real.exists() and not (real.stat().st_mode & stat.S_IWUSR and os.access(real, os.W_OK)):
            raise UserError(f"{change.path} is read-only; make it writable. Nothing was changed.")
        folder = next(parent for parent in real.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UserError(f"{folder} is not a folder that can be written. Nothing was changed.")


def remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()


def apply(changes: Sequence[Change]) -> None:
    made = [folder for change in changes for folder in change.path.parents if not folder.exists()]
    done: list[Change] = []
    try:
        for change in changes:
            if read(change.path) != change.before:
                raise UserError(f"{change.path} changed meanwhile; run the command again")
            _put(change.path, change.after, change.mode)
            done.append(change)
    except BaseException as error:
        for undone in reversed(done):
            _put(undone.path, undone.before, undone.mode)
        remove_if_empty(made)
        if isinstance(error, OSError):
            raise UserError(f"can't write {change.path}: {error.strerror}. Nothing was changed.") from error
        raise


def _put(path: Path, text: str | None, mode: int) -> None:
    real = path.resolve()  # a link stays a link
    if text is None:
        real.unlink()
        return
    real.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(prefix=f".{real.name}.", dir=real.parent)
    try:
        with open(handle, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            _copy_access(real, handle, mode)
            os.fsync(handle)
        os.replace(draft, real)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def _copy_access(original: Path, handle: int, mode: int) -> None:
    if original.exists():
        status = original.stat()
        with contextlib.suppress(PermissionError):
            os.fchown(handle, status.st_uid, status.st_gid)
        os.fchmod(handle, stat.S_IMODE(status.st_mode))
    else:
        umask = os.umask(0o077)
        os.umask(umask)
        os.fchmod(handle, mode & ~umask)
