"""Which files are a checker's own, where packages lie within each other or read each other."""

from collections.abc import Iterable


def is_within(path: str, folder: str) -> bool:
    return path == folder or (path.startswith(f"{folder}/") if folder else not path.startswith("../"))


def belongs_to(path: str, folder: str, others: Iterable[str]) -> bool:
    """False if one of the same tool's `others` is nearer to the file, and so reports on it."""
    holders = [candidate for candidate in (folder, *others) if is_within(path, candidate)]
    return max(holders, key=len, default=folder) == folder
