"""The hooks that lefthook and husky run before a commit or a push. They run here without either."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from lidar_engine.checking.by_status.options import FileFilter
from lidar_engine.checking.project import Project
from lidar_engine.core.globs import with_alternatives
from lidar_engine.planning.ci.lines import (
    STRICT_SH,
    CiJob,
    Line,
    is_true,
    items,
    number_of,
    read_yaml,
    texts,
    unreadable_job,
)
from lidar_engine.source.jsonc import table

_HOOKS = ("pre-commit", "pre-push")
_LEFTHOOK_FILES = (
    "lefthook.yml",
    "lefthook.yaml",
    ".lefthook.yml",
    ".lefthook.yaml",
    ".config/lefthook.yml",
    ".config/lefthook.yaml",
)
_OTHER_LEFTHOOK_FILES = ("lefthook.toml", "lefthook.json", ".lefthook.toml", ".lefthook.json")
_FILES = re.compile(r"""["']?\{(?:staged_|push_|all_)?files\}["']?""")
_HUSKYS_OWN = re.compile(r"^\..*husky\.sh.*", re.MULTILINE)
_DEEPEST = 4


def husky_jobs(project: Project) -> Iterator[CiJob]:
    for name in _HOOKS:
        if project.has(path := f".husky/{name}"):
            text = _HUSKYS_OWN.sub("", project.read(path) or "")
            yield CiJob([Line(text, path, 1, path, name, shell=STRICT_SH, is_hook=True, stages_work=True)])


def lefthook_jobs(project: Project) -> Iterator[CiJob]:
    """Yields a job for each of lefthook's commands. Raises UnreadableFile."""
    for path in filter(project.has, _OTHER_LEFTHOOK_FILES):
        yield unreadable_job("lefthook", path, "only lefthook's YAML files are read")
    for path in filter(project.has, _LEFTHOOK_FILES):
        config = table(read_yaml(project, path))
        for key in filter(config.get, ("extends", "remotes")):
            yield unreadable_job(f"lefthook-{key}", path, f"its `{key}` can't be read here")
        for hook in _HOOKS:
            for name, command in _commands(table(config.get(hook)), hook, 0):
                if not is_true(command.get("skip")):
                    yield CiJob([_lefthook_line(path, name, command)])


def _commands(group: Mapping[str, Any], hook: str, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, command in table(group.get("commands")).items():
        yield name, table(command)
    scripts = [table(each) | {"script": name} for name, each in table(group.get("scripts")).items()]
    for job in [*scripts, *map(table, items(group.get("jobs")))]:
        if "script" in job:
            script = shlex.quote(f".lefthook/{hook}/{job['script']}")
            yield str(job["script"]), job | {"run": f"{job.get('runner', '')} {script}".strip()}
        elif "group" in job and depth < _DEEPEST:
            for name, inner in _commands(table(job["group"]), hook, depth + 1):
                yield name, {key: job[key] for key in ("glob", "root", "exclude") if key in job} | inner
        else:
            yield str(job.get("name", hook)), job


def _lefthook_line(path: str, name: str, command: Mapping[str, Any]) -> Line:
    run = command.get("run")
    text = run if isinstance(run, str) else ""
    folder = posixpath.normpath(str(command.get("root") or ".")).strip("./")
    return Line(
        _FILES.sub('"$@"', text).removesuffix(' "$@"'),
        path,
        number_of(run),
        f"the `{name}` command in {path}",
        name,
        folder,
        env={key: value for key, value in table(command.get("env")).items() if isinstance(value, str)},
        is_hook=True,
        files=_file_filter(command, folder, passes_files=bool(_FILES.search(text))),
        stages_work=True,
    )


def _file_filter(command: Mapping[str, Any], folder: str, *, passes_files: bool) -> FileFilter:
    wanted = []
    if globs := texts(command.get("glob")):
        wanted.append("|".join(map(_as_regex, globs)))
    if folder:
        wanted.append(f"^{re.escape(folder)}/")
    # One text is a regular expression, and a list holds globs.
    excluded = command.get("exclude")
    unwanted = [str(excluded)] if isinstance(excluded, str) else list(map(_as_regex, texts(excluded)))
    return FileFilter(files=tuple(wanted), exclude=tuple(unwanted), passes_files=passes_files)


def _as_regex(glob: str) -> str:
    """In lefthook's globs, a star also matches a slash."""
    pattern = re.sub(r"(?:\\\*)+(?:/(?=\\\*))?", ".*", re.escape(glob)).replace(r"\?", ".")
    return f"^(?:{with_alternatives(pattern)})$"
