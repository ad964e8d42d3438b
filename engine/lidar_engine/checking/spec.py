"""What planning finds: one checker of one project, and what its result depends on."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from lidar_engine.checking.access import Access
from lidar_engine.core import globs
from lidar_engine.core.model import CI_TOOL, Diagnostic, Silenced
from lidar_engine.core.text import one_line

DEFAULT_TIMEOUT = 600.0


@dataclass(frozen=True, slots=True)
class Inputs:
    """What a result depends on. Globs are relative to the project, and see git-ignored files too."""

    sources: tuple[str, ...] = ()
    # Manifests, lock files and the tool's config. Wins over `sources`.
    environment: tuple[str, ...] = ()
    # Never inputs, whatever else matches.
    ignore: tuple[str, ...] = ()
    # Absolute paths beyond the project's files that count as environment:
    # the tool itself, `node_modules`, `site-packages`. A folder or missing path stands for its listing.
    installed: tuple[str, ...] = ()
    # Those of `ignore` that git ignores. The command may read them all the same.
    unsure: tuple[str, ...] = ()

    def __add__(self, other: "Inputs") -> "Inputs":
        return Inputs(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))

    def includes(self, path: str) -> bool:
        return bool(globs.matcher(self.sources + self.environment)(path)) and not self._ignores(path)

    def select(self, paths: Iterable[str]) -> list[str]:
        wanted = filter(globs.matcher(self.sources + self.environment), paths)
        if not self.ignore:
            return list(wanted)
        return [path for path in wanted if not self._ignores(path)]

    def is_environment(self, path: str) -> bool:
        return bool(globs.matcher(self.environment)(path))

    def select_unsure(self, paths: Iterable[str]) -> list[str]:
        if not self.unsure:
            return []
        return list(filter(globs.matcher(self.sources), filter(globs.matcher(self.unsure), paths)))

    def _ignores(self, path: str) -> bool:
        return bool(globs.matcher(self.ignore)(path))


@dataclass(frozen=True, slots=True)
class Variables:
    """The part of a client's environment that a checker's result depends on."""

    # Globs of the variables' names.
    names: tuple[str, ...] = ()
    # The programs that the checker starts through PATH. Their places are among `values`, and PATH is not.
    programs: tuple[str, ...] = ()
    # Empty until a client has asked.
    values: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Origin:
    """Why a checker is in the plan, which decides how much its word counts."""

    # For people, as "pyproject.toml configures it".
    reason: str = field(default="", compare=False)
    # We chose it, not the project: its lint is no style, and its type errors are only advice.
    is_built_in: bool = False
    # The project has its own command for this tool, and this is another run. What it finds is advice.
    is_guess: bool = False
    # It is a command that no `Tool` describes.
    is_opaque: bool = False
    # Beside a `problem` it is then "not run": named, but no failure, unless a lint script or the user asks.
    is_optional: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Extent:
    """How much of the project a checker checks."""

    # As `source.languages` names them; empty if it may check any.
    languages: tuple[str, ...] = ()
    # The config lists its files, so it is taken to check them in full, whatever its kind.
    is_declared: bool = False
    # Its config may give it files of a kind that `inputs` lacks, as an installed preset can.
    may_take_any_file: bool = False
    # The project's command also writes output, and may fail only then.
    skips_output: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Filters:
    """Which of a tool's findings are dropped, and which of its warnings count as errors."""

    # A regular expression for the messages that are dropped.
    noise: str = ""
    # Folders that the tool enters though they are none of the project's work.
    left_out: tuple[str, ...] = ()
    # Globs of the codes that the user wants dropped, and the config file that says so.
    ignored: tuple[str, ...] = ()
    ignored_in: str = ""
    # A pattern of the codes of the warnings that fail the project's CI, by a setting that we don't pass on.
    denied_warnings: str = ""
    # How many warnings the command allows, if it says.
    max_warnings: int | None = None

    def ignoring(self, code: str) -> str | None:
        """Returns the glob in `ignored` that drops this code."""
        for glob in self.ignored:
            if fnmatchcase(code, glob):
                return glob
        return None

    def how_ignored(self, found: Diagnostic) -> Silenced | None:
        """Returns the setting that drops a finding. A syntax error is never dropped."""
        glob = self.ignoring(found.code)
        if found.is_first_stage or not glob:
            return None
        return Silenced(found, self.ignored_in, None, f"{glob} added to ignore")


@dataclass(frozen=True, slots=True)
class VersionSource:
    """How `doctor` learns a tool's version."""

    # The command that prints the version.
    argv: tuple[str, ...] = ()
    # For a wrapper that `doctor` must not start: the version that it names, and what a run would fetch first.
    named: str = ""
    would_download: str = ""


@dataclass(frozen=True, slots=True)
class Spec:
    """One checker of one project. Equal specs share one warm checker, whichever client asks."""

    # `tool`, or `tool:folder` in a monorepo. Sessions keep their baselines under it.
    name: str
    tool: str
    # The folder that it runs in, relative to the project; "" for the project itself.
    folder: str
    # "lint" findings are what the review calls style.
    kind: Literal["types", "lint"]
    # The command that a person would type for the same errors.
    label: str
    inputs: Inputs

    # What runs. A spec only carries `open`, `options` and `command`: the modules above it know their types.
    # Makes a `Checker` from a `Setup`. None only beside a `problem`.
    open: Callable[[Any], Any] | None
    # The absolute path of the program, then its arguments.
    argv: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    # What else its checker needs: a frozen dataclass of text, numbers and tuples, so that `identity` holds.
    options: Hashable = None
    # The `Command` of a `CommandChecker`. It follows from the tool and the options.
    command: object = field(default=None, compare=False)
    # If set, the checker can't run: this says why, with the command that installs it.
    problem: str = ""

    # "stop": no edit starts it. It runs once the agent has paused or wants to finish.
    when: Literal["edit", "stop"] = "edit"
    timeout: float = DEFAULT_TIMEOUT

    access: Access = field(default_factory=Access)
    variables: Variables = Variables()
    origin: Origin = Origin()
    extent: Extent = Extent()
    filters: Filters = Filters()

    # Applies the tool's safe fixes to the files that follow it. `{codes}` stands for those to be fixed.
    fix_argv: tuple[str, ...] = field(default=(), compare=False)
    version: VersionSource = field(default=VersionSource(), compare=False)

    @property
    def is_ci(self) -> bool:
        """Whether the checker is one of the project's own commands, which runs as it is written."""
        return self.tool == CI_TOOL

    @property
    def identity(self) -> str:
        """All that decides what the checker runs, as text that is the same in every process."""
        facts = (self.name, self.argv, self.options, self.env, self.variables.values)
        return ascii(facts) + self.access.exemption

    def with_reason(self, reason: str) -> "Spec":
        return replace(self, origin=replace(self.origin, reason=reason))

    def as_guess(self, is_guess: bool) -> "Spec":
        return replace(self, origin=replace(self.origin, is_guess=is_guess))

    def as_optional(self) -> "Spec":
        return replace(self, origin=replace(self.origin, is_optional=True))

    def leaving_out(self, folders: Iterable[str]) -> "Spec":
        return replace(self, filters=replace(self.filters, left_out=tuple(folders)))

    def with_exemption(self, fingerprint: str) -> "Spec":
        return replace(self, access=replace(self.access, exemption=fingerprint))

    def with_values(self, values: tuple[tuple[str, str], ...]) -> "Spec":
        """Returns the spec with these values of a client's variables."""
        return replace(self, variables=replace(self.variables, values=values))

    def with_env(self, env: Mapping[str, str]) -> "Spec":
        if not env:
            return self
        merged = {**dict(self.env), **env}
        return replace(self, env=tuple(sorted(merged.items())))


def failed_spec(name: str, folder: str, label: str, problem: str) -> Spec:
    """Returns a checker that is wanted and can't be set up, so that no answer passes for clean."""
    tool = name.partition(":")[0]
    return Spec(name, tool, folder, "lint", label, Inputs(), None, problem=one_line(problem, 300))


def warning_budget(words: Iterable[str]) -> int | None:
    """Returns how many warnings a command's arguments allow, if they say."""
    found = re.search(r"(?:^| )--(?:max-warnings|mw)[ =](\d{1,9})\b", " ".join(words))
    return int(found[1]) if found else None


def checker_name(tool: str, folder: str) -> str:
    return f"{tool}:{folder}" if folder else tool
