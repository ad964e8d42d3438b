"""Programs that only start another. We skip them, so none of them downloads or installs anything."""

import posixpath
import re
from collections.abc import Collection, Sequence

GivenFlags = list[tuple[str, str]]

_UV_VALUED = (
    "--with --with-editable --with-requirements --from --python -p --group --only-group --no-group "
    "--extra --package --env-file --index --spec"
)
# The words that start a launcher -> its flags that take a value.
_LAUNCHERS = {
    ("npx",): "-p --package",
    ("pnpx",): "--package",
    ("bunx",): "-p --package",
    ("bun", "x"): "-p --package",
    ("pnpm", "dlx"): "--package",
    ("yarn", "dlx"): "-p --package",
    ("corepack",): "",
    ("uv", "run"): _UV_VALUED,
    ("uv", "tool", "run"): _UV_VALUED,
    ("uvx",): _UV_VALUED,
    ("pipx", "run"): _UV_VALUED,
    ("poetry", "run"): "",
    ("pipenv", "run"): "",
    ("pdm", "run"): "",
    ("rye", "run"): "",
    ("time",): "",
    ("exec",): "",
    ("nice",): "-n",
}
_FOLDER_FLAGS = ("--directory", "--project")
_INSTALLED = re.compile(
    r"(?:.*/)?(?:node_modules/(?:\.bin|(?:@[^/]+/)?[^/]+/bin)|\.?venv/bin)/([\w.-]+?)(?:\.[cm]?js)?"
    r"|\./(gradlew|mvnw)"
)
_PYTHON = re.compile(r"python[\d.]*")


def leading_flags(words: Sequence[str], valued: Collection[str]) -> tuple[GivenFlags, list[str]]:
    """Returns the flags before the first other word, each with its value, and the words that remain."""
    flags: GivenFlags = []
    rest = list(words)
    while rest and rest[0].startswith("-"):
        flag, equals, value = rest.pop(0).partition("=")
        if flag == "--":
            break
        if flag in valued and not equals and rest:
            value = rest.pop(0)
        flags.append((flag, value))
    return flags, rest


def unwrap(words: Sequence[str]) -> tuple[list[str], str] | None:
    """Returns what a launcher would start and the folder that it names, or None if this is no launcher."""
    for start, valued in _LAUNCHERS.items():
        if tuple(words[: len(start)]) == start:
            flags, rest = leading_flags(words[len(start) :], [*valued.split(), *_FOLDER_FLAGS])
            given = dict(flags)
            if not rest:
                return None
            if "-m" in given or "--module" in given:
                rest = ["python3", "-m", *rest]
            elif rest[0].endswith(".py"):
                rest = ["python3", *rest]
            return [program_of_package(rest[0]), *rest[1:]], given.get("--directory", "")
    return None


def past_launchers(words: Sequence[str]) -> list[str]:
    """Returns the command that its launchers would start in the same folder."""
    while (launched := unwrap(words)) and not launched[1]:
        words = launched[0]
    return list(words)


def program_of_package(word: str) -> str:
    """Returns the program that a package gives: `biome` for `@biomejs/biome@2`."""
    named = re.fullmatch(r"(?:@[\w.-]+/)?([\w.-]+)(?:(?:@|==)[\w.^~-]+)?", word)
    if named and named[1] != word:
        return named[1]
    return word


def by_name(words: Sequence[str]) -> list[str]:
    """Rewrites `python -m mypy`, `.venv/bin/mypy` and `node node_modules/.bin/tsc` as calls by name."""
    program, *rest = words
    if installed := _INSTALLED.fullmatch(program):
        program = installed[1] or installed[2]
    if _PYTHON.fullmatch(program):
        flags, after = leading_flags(rest, ("-X", "-W"))
        if after and flags and flags[-1][0] == "-m":
            return after
    elif program == "node":
        _, after = leading_flags(rest, ())
        if after and _INSTALLED.fullmatch(after[0]):
            return by_name(after)
    return [program, *rest]


def real_call(words: Sequence[str]) -> list[str]:
    """Returns the call that does the work: past any launchers, and by its program's name."""
    return by_name(past_launchers(words))


def operands(words: Sequence[str]) -> list[str]:
    """Returns a command's arguments that are no flags, nor a toolchain such as `+nightly`."""
    return [word for word in words[1:] if not word.startswith(("-", "+"))]


def step_name(words: Sequence[str]) -> str:
    """Returns the name of the program, or for an interpreter of the script that it is given."""
    program, *rest = by_name(words)
    name = posixpath.basename(program)
    if _PYTHON.fullmatch(name) or name in ("node", "tsx", "ts-node", "bun", "sh", "bash", "zx", "jiti"):
        scripts = (word for word in rest if re.fullmatch(r"[^\s-]\S*(?:\.\w{1,3}|/[\w-]+)", word))
        name = posixpath.basename(next(scripts, name))
    return re.sub(r"[^\w.-]+", "-", posixpath.splitext(name)[0]).strip("-") or "script"
