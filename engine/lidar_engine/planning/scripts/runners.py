"""What package managers and task runners are asked to run. We read their arguments and never start them."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lidar_engine.core.globs import with_alternatives
from lidar_engine.planning.scripts.launchers import GivenFlags, leading_flags, program_of_package

_FOLDER = ("--prefix", "-C", "--dir", "--cwd")
_FILTER = ("--workspace", "--filter", "-F", "--scope", "--include", "--from", "--projects")
_EVERYWHERE = ("--workspaces", "-ws", "--ws", "-r", "--recursive")
_OTHER_VALUED = (
    "--loglevel --reporter --workspace-concurrency --concurrency --exclude --ignore --jobs -j --package "
    "--cache-dir --output-logs --log-order --ui --env-mode --max-parallel --npm-path --base --head"
)
_VALUED = (*_FOLDER, *_FILTER, *_OTHER_VALUED.split())
_OWN_COMMANDS = ("install", "add", "audit", "dedupe", "constraints", "outdated")
_CONCURRENTLY_VALUED = (
    "-n --names -c --prefix-colors -p --prefix -m --max-processes -s --success --name-separator "
    "--hide -l --prefix-length -t --timestamp-format --restart-tries --restart-after --kill-signal"
)


@dataclass(slots=True)
class Call:
    """Scripts or a program to run, here or in other packages."""

    # Regular expressions for the scripts' names.
    scripts: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    # What runs where no script has the name.
    program: list[str] = field(default_factory=list)
    folder: str = ""
    at_top: bool = False
    fans_out: bool = False
    filters: list[str] = field(default_factory=list)
    # Whether it is an error that the script does not exist.
    required: bool = False

    def placed_by(self, flags: GivenFlags) -> "Call":
        """Takes in the flags that say where to run, and returns the call."""
        for flag, value in flags:
            if flag in _FOLDER:
                self.folder = value
            elif flag == "--projects":
                self.filters += value.split(",")
            elif flag in _FILTER or (flag == "-w" and value):
                self.filters.append(value)
            elif flag in ("-w", "--workspace-root", "-T", "--top-level"):
                self.at_top = True
            if flag in _EVERYWHERE or self.filters:
                self.fans_out = True
            if flag == "--if-present" or self.fans_out:
                self.required = False
        return self


def read_calls(words: Sequence[str]) -> list[Call] | None:
    """Returns what the words ask a package manager or task runner to run, or None if they ask none."""
    reader = _READERS.get(words[0])
    return reader(list(words[1:])) if reader else None


def split_flags(words: Sequence[str], valued: Sequence[str]) -> tuple[GivenFlags, list[str], list[str]]:
    """Returns flags, other words, and what follows `--`, for programs that take flags anywhere."""
    end = words.index("--") if "--" in words else len(words)
    flags: GivenFlags = []
    others: list[str] = []
    rest = list(words[:end])
    while rest:
        found, rest = leading_flags(rest, valued)
        flags += found
        others += rest[:1]
        rest = rest[1:]
    return flags, others, list(words[end + 1 :])


def _npm(words: list[str]) -> list[Call] | None:
    flags, others, passed = split_flags(words, (*_VALUED, "-w"))
    match [*others, *passed]:
        case ["run" | "run-script", name, *arguments] | [("test" as name), *arguments]:
            return [Call([re.escape(name)], arguments, required=True).placed_by(flags)]
        case ["exec" | "x", package, *arguments]:
            return [Call(program=[program_of_package(package), *arguments]).placed_by(flags)]
    return None


def _script_or_program(words: list[str]) -> list[Call] | None:
    """Reads pnpm's and yarn's arguments. All that follows the name goes to the script."""
    flags, rest = leading_flags(words, _VALUED)
    match rest:
        case ["workspace", package, _, *_]:
            flags.append(("--filter", package))
            rest = rest[2:]
        case ["workspaces" | "recursive", "foreach", *after] | ["workspaces" | "recursive", *after]:
            more, rest = leading_flags(after, _VALUED)
            flags += [*more, ("-r", "")]
    verb = ""
    if rest and rest[0] in ("run", "run-script", "exec"):
        verb = rest.pop(0)
    more, rest = leading_flags(rest, _VALUED)
    flags += more
    if not rest or (not verb and rest[0] in _OWN_COMMANDS):
        return None
    if verb == "exec":
        return [Call(program=rest).placed_by(flags)]

    name, *arguments = rest
    if arguments[:1] == ["--"]:
        del arguments[0]
    if re.fullmatch(r"/.+/", name):
        return [Call([f".*(?:{name[1:-1]}).*"], arguments).placed_by(flags)]
    call = Call([re.escape(name)], arguments).placed_by(flags)
    if not call.fans_out:
        call.program = [name, *arguments]
    return [call]


def _bun(words: list[str]) -> list[Call] | None:
    """Reads bun's arguments. It runs a source file, its tests and its bundler by itself."""
    calls = _script_or_program(words)
    if calls and calls[0].program:
        is_source_file = re.search(r"\.[cm]?[jt]sx?$", calls[0].program[0])
        if is_source_file or words[0] in ("test", "build"):
            return None
    return calls


def _node(words: list[str]) -> list[Call] | None:
    flags, rest = leading_flags(words, ("--run",))
    if name := dict(flags).get("--run"):
        return [Call([re.escape(name)], rest, required=True)]
    return None


def _turbo(words: list[str]) -> list[Call] | None:
    flags, tasks, passed = split_flags(words, _VALUED)
    if tasks[:1] == ["run"]:
        del tasks[0]
    calls = []
    for task in tasks:
        package, _, name = task.rpartition("#")
        call = Call([re.escape(name)], passed, fans_out=package != "//")
        if package.strip("/"):
            calls.append(call.placed_by([("--filter", package)]))
        else:
            calls.append(call.placed_by(flags))
    return calls


def _lerna(words: list[str]) -> list[Call] | None:
    flags, others, passed = split_flags(words, _VALUED)
    match others:
        case ["run", names, *_]:
            return [Call([*map(re.escape, names.split(","))], passed, fans_out=True).placed_by(flags)]
        case ["exec", *program]:
            return [Call(program=[*program, *passed], fans_out=True).placed_by(flags)]
    return None


def _nx(words: list[str]) -> list[Call] | None:
    match words:
        case ["run-many" | "affected", *rest]:
            listed = re.findall(r"(?:^| )(?:-t|--targets?)[ =](.*?)(?= -|$)", " ".join(rest))
            names, filters = " ".join(listed).replace(",", " ").split(), []
        case ["run", target, *_]:
            names, filters = [target.partition(":")[2]], [target.partition(":")[0]]
        case ["exec", "--", *program]:
            return [Call(program=program)]
        case _:
            names = [word.removeprefix("affected:") for word in words[:1]]
            filters = [word for word in words[1:2] if not word.startswith("-")]
    return [Call([*map(re.escape, names)], fans_out=True, filters=filters)]


def _run_all(words: list[str]) -> list[Call] | None:
    calls = []
    for task in split_flags(words, _VALUED)[1]:
        try:
            name, *arguments = shlex.split(task)
        except ValueError:
            return None
        pattern = re.escape(name).replace(r"\*\*", ".*").replace(r"\*", "[^:]*")
        pattern = with_alternatives(pattern)
        passed = [word for word in arguments if word != "--" and not re.fullmatch(r"\{[\d@*].*\}", word)]
        calls.append(Call([pattern], passed, required="*" not in name))
    return calls


def _concurrently(words: list[str]) -> list[Call] | None:
    calls = []
    for command in split_flags(words, _CONCURRENTLY_VALUED.split())[1]:
        line = re.sub(r"^(?:npm|pnpm|yarn|bun|node):", "npm run ", command)
        if wild := re.fullmatch(r"(?:npm|pnpm|yarn|bun) run ([^\s*]*\*(?:(?!\(!)\S)*)(?:\(!(.*)\))?", line):
            omitted = f"(?!.*(?:{wild[2]}))" if wild[2] else ""
            calls.append(Call([omitted + re.escape(wild[1]).replace(r"\*", ".*")]))
        else:
            calls.append(Call(program=["sh", "-c", line]))
    return calls


def _tasks_kept_elsewhere(words: list[str]) -> list[Call] | None:
    return [Call(fans_out=True)]


_READERS: dict[str, Callable[[list[str]], list[Call] | None]] = {
    "npm": _npm,
    "pnpm": _script_or_program,
    "yarn": _script_or_program,
    "bun": _bun,
    "node": _node,
    "turbo": _turbo,
    "lage": _turbo,
    "wsrun": _turbo,
    "lerna": _lerna,
    "nx": _nx,
    "moon": _tasks_kept_elsewhere,
    "rush": _tasks_kept_elsewhere,
    "run-s": _run_all,
    "run-p": _run_all,
    "npm-run-all": _run_all,
    "npm-run-all2": _run_all,
    "concurrently": _concurrently,
    "conc": _concurrently,
}
