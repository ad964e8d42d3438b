"""The spec of a command that no record describes, and what its result depends on."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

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
from lidar_engine.planning.ci.lines import line_with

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
    """Returns the spec of a command that is run in a mirror.

    With no `include`, it depends on what lies in the folders of `reach`, and directly above them.
    """
    spec = Spec(
        name=name,
        tool=name.partition(":")[0],
        folder=folder,
        kind="lint",
        label=shlex.join(argv),
        inputs=_inputs(project, folder, argv, include, reach),
        open=MirroredByStatus,
        argv=tuple(argv),
        options=options,
        variables=Variables(names=(ANY_VARIABLE,)),
        extent=Extent(is_declared=include is not None),
        access=Access(writes=True),
        origin=Origin(reason, is_opaque=True),
    )
    if isinstance(options, AnyOptions):
        filters = Filters(max_warnings=warning_budget(argv))
        spec = replace(spec, open=MirroredCommand, command=options.command, filters=filters)
    return spec.with_env(_poetry_variables(project, folder))


def configured_spec(
    project: Project, name: str, folder: str, argv: Sequence[str], settings: CheckerSettings, file: str
) -> Spec:
    """Returns the spec of a `command` in the config. With no format to read, its exit status judges it."""
    program = find_program(project, folder, argv[0], settings.env)
    problem = ""
    if not project.exists(folder):
        problem = f"its folder `{folder}` does not exist; correct `cwd` in {file}"
    elif not program:
        problem = why_not_found(project, folder, argv[0])

    resolved = (program or argv[0], *argv[1:])
    path = tuple(project_path(project, folder))
    options: AnyOptions | StatusOptions
    if settings.pattern:
        options = AnyOptions(config=file, format="pattern", pattern=settings.pattern, path=path)
    elif settings.format:
        options = AnyOptions(config=file, format=settings.format, path=path)
    else:
        invocation = Invocation(_as_typed(argv), resolved, folder, path=path)
        options = StatusOptions(command=invocation, config=file, line=_line_of_table(project, file, name))
    reason = f"[checkers.{name}] in {file}"
    spec = command_spec(project, name, folder, resolved, options, include=settings.include, reason=reason)
    return replace(spec, label=shlex.join(argv), problem=problem).with_env(settings.env)


def _as_typed(argv: Sequence[str]) -> str:
    if len(argv) == 3 and list(argv[:2]) == ["sh", "-c"]:
        return argv[2]
    return shlex.join(argv)


def _line_of_table(project: Project, file: str, name: str) -> int:
    text = project.read(file) or ""
    heading = re.search(rf"""checkers\.["']?{re.escape(name)}""", text)
    return line_with(text, heading.start()) if heading else 1


def _poetry_variables(project: Project, folder: str) -> dict[str, str]:
    """Poetry finds its environment by the project's path, and would make a new one for a mirror."""
    package = project.nearest(folder, "poetry.lock")
    if package is None or "VIRTUAL_ENV" in project.environ:
        return {}
    if environment := python.own_environment(project, package):
        return {"VIRTUAL_ENV": environment}
    return {}


def _inputs(
    project: Project, folder: str, argv: Sequence[str], include: Sequence[str] | None, reach: Sequence[str]
) -> Inputs:
    """Returns the command's inputs, with the files that `argv` names. Its program is resolved."""
    inputs = _all_not_ignored(project, folder, reach) if include is None else _included(include, folder)
    environment = list(inputs.environment)
    installed = list(inputs.installed)
    for word in dict.fromkeys(_named_files(argv)):
        path = project.absolute(folder, word)
        relative = os.path.relpath(path, project.root)
        if project.has(relative) and not globs.matcher(inputs.ignore)(relative):
            if not inputs.includes(relative):
                environment.append(globs.escape(relative))
            continue
        is_program = word == argv[0] and os.path.isabs(word)
        is_script_or_settings = _SCRIPT.fullmatch(word) or _SETTINGS.fullmatch(word)
        if is_program or (is_script_or_settings and project.exists(path)):
            installed.append(path)
    return replace(inputs, environment=tuple(environment), installed=tuple(installed))


def _all_not_ignored(project: Project, folder: str, reach: Sequence[str]) -> Inputs:
    above = dict.fromkeys(chain.from_iterable(map(upward, reach)))
    sources: tuple[str, ...] = ()
    for path in above:
        sources += globs.under(path, "**" if path in reach else "*")
    ignore: list[str] = []
    for home, rules in _ignored_by_git(project).items():
        if home in above or any(parent in reach for parent in upward(home)):
            ignore += rules
    sites = python.all_site_folders(project, folder)
    own = Inputs(sources, ignore=tuple(ignore), unsure=tuple(ignore), installed=sites)
    return own + node.inputs(project, folder)


def _included(include: Sequence[str], folder: str) -> Inputs:
    wanted, unwanted = [], []
    for pattern in include:
        if pattern.startswith("!"):
            unwanted.append(pattern[1:])
        else:
            wanted.append(pattern)
    sources = globs.as_users_write(wanted or ["."])
    if folder:
        # Globs start at the project's top. Written from `cwd` by mistake, they would miss every edit.
        sources += globs.under(folder, *sources)
    return Inputs(sources, ignore=globs.as_users_write(unwanted))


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
    """Returns the ignore rules that globs can express, by folder. Dropping one in doubt only costs a run."""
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
    start, end = _fixed_ends(rule[0])
    other_start, other_end = _fixed_ends(exception[1:])
    starts_agree = start.startswith(other_start) or other_start.startswith(start)
    ends_agree = end.endswith(other_end) or other_end.endswith(end)
    return starts_agree and ends_agree


def _fixed_ends(pattern: str) -> tuple[str, str]:
    name = pattern.removesuffix("/**").rstrip("/").rpartition("/")[2]
    parts = re.split(r"[*?\\]|\[[^\[\]]*\]", name)
    return parts[0], parts[-1]


def _tracked_though_ignored(project: Project) -> list[str]:
    try:
        return split_paths(git_now(project.root, "ls-files", "-z", "-ci", "--exclude-standard"))
    except GitError:
        return []
