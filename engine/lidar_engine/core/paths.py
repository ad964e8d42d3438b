"""Whether one path lies inside another. On the hook path: `os` alone."""

import os


def relative_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str | None:
    """`path` as seen from `folder`: "" for the folder itself, None if it lies outside.

    Both are normalised, and both absolute or both relative to one top, which is "". No link is followed.
    """
    path, folder = os.fspath(path), os.fspath(folder)
    if not folder:
        return None if f"{path}/".startswith(("../", "/")) and path else path
    prefix = folder.rstrip("/") + "/"
    return path[len(prefix) :] if f"{path}/".startswith(prefix) else None


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """A folder lies within itself."""
    return relative_within(path, folder) is not None
