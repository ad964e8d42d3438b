"""The hooks of .pre-commit-config.yaml.

A local hook that needs no environment runs by itself. pre-commit runs the others that it has installed.
"""

import glob
import json
import os
import re
import shlex
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from lidar_engine.checking.by_status.options import FileFilter
from lidar_engine.checking.confinement import user_cache
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.ecosystems import python
from lidar_engine.planning.ci.lines import CiJob, Line, is_false, is_true, items, number_of, read_yaml, texts
from lidar_engine.source.bounded_yaml import load_yaml
from lidar_engine.source.jsonc import table

CONFIG = ".pre-commit-config.yaml"
# The known tools behind published hooks, where the hook's id is not the command.
_COMMANDS = {
    r"ruff(-check)?": "ruff check --force-exclude",
    r"ruff-format": "ruff format",
    r"ty(-check)?": "ty check",
    r"pyrefly-.+": "pyrefly check",
    r"biome-(check|ci)": "biome check",
    r"biome-lint": "biome lint",
    r"actionlint-.+": "actionlint",
    r"golangci-lint(-full|-mod|-repo-mod)?": "golangci-lint run",
    r"go-staticcheck.*": "staticcheck ./...",
}
_STAGES = {"pre-commit": "pre-commit", "commit": "pre-commit", "pre-push": "pre-push", "push": "pre-push"}
_PLAIN_LANGUAGES = ("system", "script", "unsupported", "unsupported_script")
_WITHOUT_ENVIRONMENT = (*_PLAIN_LANGUAGES, "pygrep", "fail")
# It judges the branch, and not the code.
_NO_CHECKS = ("no-commit-to-branch",)


def jobs(project: Project) -> Iterator[CiJob]:
    """Yields a job for each hook, and one for pre-commit if it is to run some. Raises UnreadableFile."""
    if not project.has(CONFIG) or not (config := table(read_yaml(project, CONFIG))):
        return
    manager = python.find_program(project, "", "pre-commit")
    # The hooks that pre-commit is to run, by the number of the repository and of the hook in it.
    managed: set[tuple[int, int]] = set()
    for repo_number, repo in enumerate(map(table, items(config.get("repos")))):
        for hook_number, hook in enumerate(map(table, items(repo.get("hooks")))):
            if not _is_wanted(project, repo, hook, config):
                continue
            line = _line(hook, config)
            if repo.get("repo") != "local" or hook.get("language") not in _PLAIN_LANGUAGES:
                line = _as_managed(project, line, repo, hook, has_manager=bool(manager))
            if line.is_hint:
                managed.add((repo_number, hook_number))
            yield CiJob([line])
    if manager and managed:
        yield CiJob([_run_by_manager(project, manager, managed)])


def _as_managed(
    project: Project, line: Line, repo: Mapping[str, Any], hook: Mapping[str, Any], *, has_manager: bool
) -> Line:
    """Returns the line of a hook that only pre-commit can run: a hint if it can, and else an obstacle."""
    folder = _installed_in(project, repo, hook)
    line = replace(line, pinned=_version(project, repo), program=_program(project, folder, line))
    if not has_manager:
        return replace(line, obstacle="pre-commit is not installed")
    if folder is None:
        return replace(line, obstacle="run `pre-commit install-hooks` to set it up")
    return replace(line, is_hint=True)


def _is_wanted(project: Project, repo: Mapping[str, Any], hook: Mapping[str, Any], config: Any) -> bool:
    stages = texts(hook.get("stages", config.get("default_stages")))
    name = str(hook.get("id"))
    settings = project.config.checkers.get(name)
    if repo.get("repo") == "meta" or name in _NO_CHECKS or (settings and not settings.enabled):
        return False
    return not stages or not _STAGES.keys().isdisjoint(stages)


def _line(hook: Mapping[str, Any], config: Mapping[str, Any]) -> Line:
    name = str(hook.get("id", "hook"))
    words = [*shlex.split(_entry(name, hook)), *texts(hook.get("args"))]
    if str(hook.get("language")).endswith("script") and "/" not in words[0]:
        words[0] = f"./{words[0]}"
    files = FileFilter(
        files=tuple(str(each["files"]) for each in (config, hook) if each.get("files")),
        exclude=tuple(str(each["exclude"]) for each in (config, hook) if each.get("exclude")),
        types=tuple(map(str, texts(hook.get("types", "file")))),
        types_or=tuple(map(str, texts(hook.get("types_or")))),
        exclude_types=tuple(map(str, texts(hook.get("exclude_types")))),
        passes_files=not is_false(hook.get("pass_filenames")),
        always_runs=is_true(hook.get("always_run")),
    )
    origin = f"the `{name}` hook in {CONFIG}"
    return Line(shlex.join(words), CONFIG, number_of(hook.get("id")), origin, name, is_hook=True, files=files)


def _entry(name: str, hook: Mapping[str, Any]) -> str:
    # Of these languages' hooks, the entry is a pattern or a message.
    if hook.get("entry") and hook.get("language") not in ("pygrep", "fail"):
        return str(hook["entry"])
    for ids, command in _COMMANDS.items():
        if re.fullmatch(ids, name):
            return command
    return shlex.quote(name)


def _version(project: Project, repo: Mapping[str, Any]) -> str:
    """`pre-commit autoupdate --freeze` gives a commit as the revision, and the version in a comment."""
    revision = str(repo.get("rev", "local"))
    frozen = re.search(rf"{re.escape(revision)}\W*+frozen: (\S+)", project.read(CONFIG) or "")
    return frozen[1] if frozen else revision


def _installed_in(project: Project, repo: Mapping[str, Any], hook: Mapping[str, Any]) -> str | None:
    """Returns the hook's folder in pre-commit's store: empty if it needs none, None if it is missing."""
    address = str(repo.get("repo"))
    revision = "1"
    published: Mapping[str, Any] = {}
    if address != "local":
        revision = str(repo.get("rev"))
        clone = _store(project).get((address, revision))
        if clone is None:
            return None
        published = _published_hook(project, clone, hook.get("id"))
    if (hook.get("language") or published.get("language")) in _WITHOUT_ENVIRONMENT:
        return ""

    if extras := texts(hook.get("additional_dependencies", published.get("additional_dependencies"))):
        address = f"{address}:{','.join(extras)}"
    folder = _store(project).get((address, revision))
    if folder is None:
        return None
    # The index does not change when an environment is made, so the likeliest one is watched.
    project.exists(f"{folder}/py_env-python3/.install_state_v2")
    if not glob.glob(f"{glob.escape(folder)}/*env*/.install_state_v*"):
        return None
    return folder


def _published_hook(project: Project, clone: str, hook_id: object) -> Mapping[str, Any]:
    for hook in map(table, items(read_yaml(project, f"{clone}/.pre-commit-hooks.yaml"))):
        if hook.get("id") == hook_id:
            return hook
    return {}


@once_per_plan
def _store(project: Project) -> dict[tuple[str, str], str]:
    """Maps each repository and revision that pre-commit has fetched to its folder."""
    home = project.environ.get("PRE_COMMIT_HOME") or f"{user_cache(project.environ)}/pre-commit"
    if not project.exists(index := os.path.abspath(f"{home}/db.db")):
        return {}
    try:
        with closing(sqlite3.connect(f"{Path(index).as_uri()}?mode=ro", uri=True)) as database:
            return {
                (repo, ref): path for repo, ref, path in database.execute("SELECT repo, ref, path FROM repos")
            }
    except sqlite3.Error:
        return {}


def _program(project: Project, folder: str | None, line: Line) -> str:
    """Returns the hook's own copy of its program, if it has one."""
    if not folder:
        return ""
    pattern = f"{glob.escape(folder)}/py_env*/bin/{glob.escape(line.text.partition(' ')[0])}"
    return next(filter(project.exists, sorted(glob.glob(pattern))), "")


def _run_by_manager(project: Project, manager: str, chosen: set[tuple[int, int]]) -> Line:
    """pre-commit fetches every repository of its config, so it gets one with only the chosen hooks."""
    config = load_yaml(project.read(CONFIG) or "")
    repos = []
    for repo_number, repo in enumerate(config["repos"]):
        hooks = []
        for hook_number, hook in enumerate(items(repo.get("hooks"))):
            if (repo_number, hook_number) in chosen:
                hooks.append(hook | {"stages": ["manual"]})
        if hooks:
            repos.append(repo | {"hooks": hooks})
    text = json.dumps(config | {"repos": repos, "fail_fast": False}, default=str)
    prelude = (
        f"""config=$(mktemp) && trap 'rm -f "$config"' EXIT && printf %s {shlex.quote(text)} > "$config\""""
    )
    label = "pre-commit run --all-files"
    command = f'{shlex.quote(manager)} run --all-files --hook-stage manual --config "$config"'
    return Line(command, CONFIG, 1, CONFIG, "pre-commit", is_hook=True, prelude=prelude, label=label)
