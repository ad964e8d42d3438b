"""The spec of a command that no record describes, and what its result depends on."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from lidar_engine.checking.access import Access
from lidar_engine.checking.any_command import AnyOptions, MirroredCommand
from lidar_engine.checking.by_status.checker import MirroredByStatus
from lidar_engine.checking.by_status.options import Invocation, StatusOptions
from lidar_engine.checking.programs import find_program, project_path, why_not_found
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Extent, Filters, Inputs, Origin, Spec, Variables, warning_budget
from lidar_engine.checking.variables import ANY_VARIABLE
from lidar_engine.config import CheckerSettings
from lidar_engine.core import globs
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node, python
from lidar_engine.git.command import GitError, git_now, split_paths

_SCRIPT = re.compile(r".*\.(?:py|pyz|[cm]?[jt]s|sh|bash|zsh|rb|pl|php|lua|awk|jar|java|go)", re.DOTALL)
_SETTINGS = re.compile(r".*(?:\.(?:toml|ya?ml|ini|cfg|conf)|rc)", re.DOTALL)
# A file that the command writes must not make it run again.
_OUTPUT_FLAG = re.compile(r"-o|--(?:out|log|cache|report)[\w-]*")


def command_spec(
    project: Project,
    name: str,
    folder: str,
    argv: Sequence[str],
    options: AnyOptions | StatusOptions,
    *,
    include: Sequence[str] | None = None,
    reach: Sequence[str] = ("",),
    reason: str,
) -> Spec:
    """With no `include`, it depends on what lies in the folders of `reach`, and directly above them."""
    has_format = isinstance(options, AnyOptions)
    return Spec(
        name=name,
        tool=name.partition(":")[0],
        folder=folder,
        kind="lint",
        label=shlex.join(argv),
        inputs=_inputs(project, folder, argv, include, reach),
        open=MirroredCommand if has_format else MirroredByStatus,
        command=options.command if isinstance(options, AnyOptions) else None,
        argv=tuple(argv),
        options=options,
        variables=Variables(names=(ANY_VARIABLE,)),
        extent=Extent(is_declared=include is not None),
        access=Access(writes=True),
        filters=Filters(max_warnings=warning_budget(argv) if has_format else None),
        origin=Origin(reason, is_opaque=True),
    ).with_env(_poetry_variables(project, folder))


def configured_spec(
    project: Project, name: str, folder: str, argv: Sequence[str], settings: CheckerSettings, file: str
) -> Spec:
    """For a `command` in the config. With no format to read, it is judged by its exit status."""
    program = find_program(project, folder, argv[0], settings.env)
    problem = "" if program else why_not_found(project, folder, argv[0])
    if not project.exists(folder):
        problem = f"its folder `{folder}` does not exist; correct `cwd` in {file}"
    resolved, path = (program or argv[0], *argv[1:]), tuple(project_path(project, folder))
    options: AnyOptions | StatusOptions
    if form := "pattern" if settings.pattern else settings.format:
        options = AnyOptions(config=file, format=form, pattern=settings.pattern or "", path=path)
    else:
        label = argv[2] if list(argv[:2]) == ["sh", "-c"] and len(argv) == 3 else shlex.join(argv)
        text = project.read(file) or ""
        heading = re.search(rf"""checkers\.["']?{re.escape(name)}""", text)
        number = text.count("\n", 0, heading.start()) + 1 if heading else 1
        options = StatusOptions(
            command=Invocation(label, resolved, folder, path=path), config=file, line=number
        )
    reason = f"[checkers.{name}] in {file}"
    spec = command_spec(project, name, folder, resolved, options, include=settings.include, reason=reason)
    return replace(spec, label=shlex.join(argv), problem=problem).with_env(settings.env)


def _poetry_variables(project: Project, folder: str) -> dict[str, str]:
    """Poetry finds its environment by the project's path, and would make a new one for a mirror."""
    package = project.nearest(folder, "poetry.lock")
    if package is None or "VIRTUAL_ENV" in project.environ:
        return {}
    environment = python.own_environment(project, package)
    return {"VIRTUAL_ENV": environment} if environment else {}


def _inputs(
    project: Project, folder: str, argv: Sequence[str], include: Sequence[str] | None, reach: Sequence[str]
) -> Inputs:
    """`argv` starts with the resolved program."""
    inputs = _all_not_ignored(project, folder, reach) if include is None else _included(include, folder)
    environment, installed = list(inputs.environment), list(inputs.installed)
    for word in dict.fromkeys(_named_files(argv)):
        path = project.absolute(folder, word)
        relative = os.path.relpath(path, project.root)
        if project.has(relative) and not globs.matcher(inputs.ignore)(relative):
            if not inputs.includes(relative):
                environment.append(globs.escape(relative))
        elif (word == argv[0] and os.path.isabs(word)) or (
            (_SCRIPT.fullmatch(word) or _SETTINGS.fullmatch(word)) and project.exists(path)
        ):
            installed.append(path)
    return replace(inputs, environment=tuple(environment), installed=tuple(installed))


def _all_not_ignored(project: Project, folder: str, reach: Sequence[str]) -> Inputs:
    above = dict.fromkeys(parent for path in reach for parent in upward(path))
    sources = tuple(g for path in above for g in globs.under(path, "**" if path in reach else "*"))
    ignore = tuple(
        rule
        for home, rules in _ignored_by_git(project).items()
        if home in above or any(parent in reach for parent in upward(home))
        for rule in rules
    )
    sites = python.all_site_folders(project, folder)
    return Inputs(sources, ignore=ignore, unsure=ignore, installed=sites) + node.inputs(project, folder)


def _included(include: Sequence[str], folder: str) -> Inputs:
    wanted = [pattern for pattern in include if not pattern.startswith("!")]
    unwanted = [pattern[1:] for pattern in include if pattern.startswith("!")]
    sources = globs.as_users_write(wanted or ["."])
    # Globs start at the project's top. Written from `cwd` by mistake, they would miss every edit.
    from_folder = globs.under(folder, *sources) if folder else ()
    return Inputs(sources + from_folder, ignore=globs.as_users_write(unwanted))


def _named_files(argv: Sequence[str]) -> Iterator[str]:
    if os.path.isabs(argv[0]):
        yield argv[0]
    for before, word in pairwise(argv):
        if word.startswith("-"):
            before, _, word = word.partition("=")
        if word and not _OUTPUT_FLAG.fullmatch(before):
            yield word
            # `sh -c "python3 tools/check.py"`
            yield from filter(_SCRIPT.fullmatch, word.split())


@once_per_plan
def _ignored_by_git(project: Project) -> dict[str, list[str]]:
    """The ignore rules that globs can express, by folder. Any in doubt is dropped, which only costs a run."""
    rules: list[tuple[str, tuple[str, ...]]] = []
    for file in project.find(".gitignore"):
        home = posixpath.dirname(file)
        above = set(upward(home))
        for line in (project.read(file) or "").split("\n"):
            rule = line.rstrip()
            if rule.startswith("!"):
                rules = [(up, kept) for up, kept in rules if up not in above or not _may_overlap(kept, rule)]
            elif rule.strip("/.") and not rule.startswith("#") and "{" not in rule:
                itself, below = globs.under(home, *globs.as_users_write([rule]))
                rules.append((home, (below,) if rule.endswith("/") else (itself, below)))
    tracked = _tracked_though_ignored(project) if rules else []
    by_folder: dict[str, list[str]] = {}
    for home, patterns in rules:
        if not (tracked and any(map(globs.matcher(patterns), tracked))):
            by_folder.setdefault(home, []).extend(patterns)
    return by_folder


def _may_overlap(rule: tuple[str, ...], exception: str) -> bool:
    """Whether a file could match both, going by the fixed start and end of its name."""

    def ends(pattern: str) -> tuple[str, str]:
        parts = re.split(r"[*?\\]|\[[^\[\]]*\]", pattern.removesuffix("/**").rstrip("/").rpartition("/")[2])
        return parts[0], parts[-1]

    (start, end), (other_start, other_end) = ends(rule[0]), ends(exception[1:])
    return (start.startswith(other_start) or other_start.startswith(start)) and (
        end.endswith(other_end) or other_end.endswith(end)
    )


def _tracked_though_ignored(project: Project) -> list[str]:
    try:
        return split_paths(git_now(project.root, "ls-files", "-z", "-ci", "--exclude-standard"))
    except GitError:
        return []
