"""How paths relate, and how they are spelled. On the hook path: `os` alone."""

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


def are_nested(one: str, other: str) -> bool:
    """Whether either path lies within the other."""
    return is_within(one, other) or is_within(other, one)


def upward(path: str) -> list[str]:
    """A normalised path, then each folder that it lies within, up to "/" or "" for a relative one."""
    found = [path]
    while (path := os.path.dirname(path)) != found[-1]:
        found.append(path)
    return found


def joined(folder: str, path: str) -> str | None:
    """`path`, given relative to `folder`, as seen from the same top; None if it leads out of that."""
    result = os.path.normpath(os.path.join(folder, path))
    return "" if result == "." else relative_within(result, "")


def relative_to(path: str, folder: str) -> str:
    """`path` as seen from `folder`, with `..` if need be. Both are relative to one top."""
    return os.path.relpath(f"/{path}", f"/{folder}")


def as_argument(path: str) -> str:
    """A relative path, spelled so that no program takes it for a flag."""
    return f"./{path}" if path.startswith("-") else path


def is_listed(path: str, entries: frozenset[str] | set[str]) -> bool:
    """Whether the entries name it, or a folder above it. A folder ends in "/"."""
    return path in entries or any(path[: end + 1] in entries for end, char in enumerate(path) if char == "/")


def as_spelled_on_disk(path: str, known: str = "/") -> str:
    """An absolute path as its folders list it. macOS also opens it in another case or Unicode form.

    `known` is a folder above it whose spelling is right.
    """
    folder, name = os.path.split(path)
    if len(path) <= len(known):
        return path
    folder = as_spelled_on_disk(folder, known)
    path = os.path.join(folder, name)
    if name.isascii() and (name == name.swapcase() or not os.path.lexists(f"{folder}/{name.swapcase()}")):
        return path
    try:
        if name in (listed := os.listdir(folder)) or not os.path.lexists(path):
            return path
    except OSError:
        return path
    from unicodedata import normalize

    wanted = normalize("NFD", name).casefold()
    return os.path.join(folder, next((n for n in listed if normalize("NFD", n).casefold() == wanted), name))
