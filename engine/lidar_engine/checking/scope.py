"""Which files are a checker's own, where packages lie within each other or read each other."""

from collections.abc import Iterable

from lidar_engine.core.paths import is_within, upward


def belongs_to(path: str, folder: str, others: Iterable[str]) -> bool:
    """Whether a file is the folder's own, since none of the same tool's `others` is nearer to it."""
    holders = [candidate for candidate in (folder, *others) if is_within(path, candidate)]
    return max(holders, key=len, default=folder) == folder


def inside(folder: str, others: Iterable[str]) -> list[str]:
    """Returns the `others` that lie strictly below the folder."""
    return [other for other in others if other != folder and is_within(other, folder)]


def nesting(folders: Iterable[str]) -> dict[str, list[str]]:
    """Maps each folder to the folders that lie strictly below it."""
    nested: dict[str, list[str]] = {folder: [] for folder in folders}
    for folder in nested:
        for above in nested.keys() & upward(folder)[1:]:
            nested[above].append(folder)
    return nested


def outermost(folders: Iterable[str]) -> list[str]:
    """Returns the folders that lie in none of the others."""
    unique = dict.fromkeys(folders)
    return [folder for folder in unique if unique.keys().isdisjoint(upward(folder)[1:])]
