"""The jobs of the GitLab pipelines that judge a push or a merge request."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.core import globs
from lidar_engine.planning.ci.conditions import Value, may_hold
from lidar_engine.planning.ci.lines import (
    CiJob,
    Line,
    Reference,
    is_true,
    items,
    number_of,
    read_yaml,
    texts,
    unreadable_job,
)
from lidar_engine.planning.ci.names import DEPLOYS, USES_A_SECRET, names_a_deployment
from lidar_engine.source.jsonc import table

CONFIG = ".gitlab-ci.yml"
_SHELL = ("bash", "-e", "-o", "pipefail", "-c")
_NO_JOBS = ("default", "include", "stages", "variables", "workflow")
_USUAL_STAGES = ["build", "test", "deploy"]
_COMMON = {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_TAG": "", "CI_COMMIT_REF_NAME": "topic"}
_PIPELINES = (
    _COMMON
    | {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_BRANCH": "", "CI_MERGE_REQUEST_IID": "1"},
    _COMMON | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "topic", "CI_MERGE_REQUEST_IID": ""},
    _COMMON | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "main", "CI_COMMIT_REF_NAME": "main"},
)
_OTHER_PIPELINES = {"tags", "schedules", "web", "api", "triggers", "pipelines"}
_SECRET = re.compile(r"\$\{?\w{0,80}?(?:TOKEN|SECRET|PASSWORD|_KEY)\b")
_DEEPEST = 10
_MOST_LINES = 1000
_MOST_ENTRIES = 20_000


def jobs(project: Project) -> Iterator[CiJob]:
    """Yields the jobs that run without being asked, in the order of their stages. Raises UnreadableFile."""
    if not project.has(CONFIG):
        return
    pipeline = _Pipeline(project)
    yield from pipeline.include(CONFIG)
    declared = {}
    for name in pipeline.keys:
        if name not in _NO_JOBS and name[:1] != ".":
            declared[name] = pipeline.job(name)
    ranks = {name: pipeline.stage_number(job) for name, job in declared.items()}
    with_artifacts = [name for name, job in declared.items() if table(job.get("artifacts")).get("paths")]

    for name in sorted(declared, key=ranks.__getitem__):
        job = declared[name]
        if "script" not in job or not _runs_by_itself(job, pipeline.variables(job)):
            continue
        named = job.get("dependencies", job.get("needs"))
        if named is None:
            takes_from = [other for other in with_artifacts if ranks[other] < ranks[name]]
        else:
            needs = [table(each).get("job", each) for each in items(named)]
            takes_from = [other for other in with_artifacts if other in needs]
        yield CiJob(list(pipeline.lines(name, job)), name, tuple(takes_from))


class _Pipeline:
    def __init__(self, project: Project) -> None:
        self._project = project
        # The top-level keys of all of its files, and the file that has each.
        self.keys: dict[str, Any] = {}
        self._files: dict[str, str] = {}
        self._included: set[str] = set()
        self._entries_left = _MOST_ENTRIES

    def include(self, path: str) -> Iterator[CiJob]:
        """Takes in a file's keys. Yields a job for each included file that can't be read."""
        self._included.add(path)
        keys = table(read_yaml(self._project, path))
        for entry in items(keys.get("include")):
            local = entry if isinstance(entry, str) else table(entry).get("local")
            if isinstance(local, str) and "://" not in local:
                is_meant = globs.matcher((local.lstrip("/"),))
                for other in filter(is_meant, self._project.find("*.yml", "*.yaml")):
                    if other not in self._included:
                        yield from self.include(other)
            else:
                source = texts([local, *table(entry).values(), "a file"])[0]
                obstacle = f"it is included from {source}, which can't be read here"
                yield unreadable_job(posixpath.basename(source), path, obstacle, number_of(source))
        for name, value in keys.items():
            self.keys[name] = _merged(self.keys.get(name), value)
            self._files[name] = path

    def job(self, name: str, depth: int = 0) -> dict[str, Any]:
        """Returns a job's table, merged over the tables that it extends."""
        own = table(self.keys.get(name))
        job: dict[str, Any] = {}
        if depth < _DEEPEST:
            for base in texts(own.get("extends")):
                self._entries_left -= 1
                if self._entries_left > 0:
                    job = _merged(job, self.job(base, depth + 1))
        return table(_merged(job, own))

    def stage_number(self, job: Mapping[str, Any]) -> int:
        stages = [".pre", *(texts(self.keys.get("stages")) or _USUAL_STAGES), ".post"]
        stage = job.get("stage", "test")
        if stage not in stages:
            return len(stages)
        return stages.index(stage)

    def variables(self, job: Mapping[str, Any]) -> dict[str, str]:
        """Returns a job's variables, with the earlier ones filled into the later."""
        variables = {"CI_PROJECT_DIR": str(self._project.root)}
        for name, declared in (table(self.keys.get("variables")) | table(job.get("variables"))).items():
            value = table(declared).get("value", declared)
            if isinstance(value, str):
                variables[name] = re.sub(
                    r"\$\{?(\w+)\}?", lambda used: variables.get(used[1], used[0]), value
                )
        return variables

    def lines(self, name: str, job: Mapping[str, Any]) -> Iterator[Line]:
        usual = table(self.keys.get("default")).get("before_script", self.keys.get("before_script"))
        commands = list(islice(self._flat([job.get("before_script", usual), job["script"]], 0), _MOST_LINES))
        variables = self.variables(job)
        obstacle = _why_never_run(name, job, [*commands, *variables.values()])
        file = self._files[name]
        for command in commands:
            yield Line(
                command,
                file,
                number_of(command),
                f"the `{name}` job in {file}",
                name,
                env={name: value for name, value in variables.items() if "$" not in value},
                shell=_SHELL,
                is_in_ci=True,
                continues=True,
                is_enforced=not is_true(job.get("allow_failure")),
                obstacle=obstacle,
            )

    def _flat(self, script: Any, depth: int) -> Iterator[str]:
        self._entries_left -= 1
        if isinstance(script, str):
            yield script
        elif depth > _DEEPEST or self._entries_left < 0:
            return
        elif isinstance(script, Reference):
            value: Any = self.keys
            for key in script:
                value = table(value).get(key)
            yield from self._flat(value, depth + 1)
        elif isinstance(script, list):
            for entry in script:
                yield from self._flat(entry, depth + 1)


def _why_never_run(name: str, job: Mapping[str, Any], written: list[str]) -> str:
    """`written` are the job's commands and the values of its variables."""
    if {"environment", "release"} & job.keys() or names_a_deployment(f"{name} {job.get('stage')}"):
        return DEPLOYS
    if {"secrets", "id_tokens"} & job.keys() or any(map(_SECRET.search, written)):
        return USES_A_SECRET
    return ""


def _merged(base: Any, over: Any) -> Any:
    """GitLab merges tables, and replaces all else. Nothing that we read lies deeper than a job's tables."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    merged = base | over
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = base[key] | value
    return merged


def _runs_by_itself(job: Mapping[str, Any], variables: Mapping[str, str]) -> bool:
    only = texts(table(job.get("only")).get("refs", job.get("only")))
    if job.get("when") in ("manual", "never", "on_failure") or (only and _OTHER_PIPELINES.issuperset(only)):
        return False
    rules = [table(rule) for rule in items(job.get("rules"))]
    return not rules or any(_is_started_by(rules, {**variables, **pipeline}) for pipeline in _PIPELINES)


def _is_started_by(rules: list[dict[str, Any]], variables: Mapping[str, str]) -> bool:
    def look_up(name: str) -> Value:
        return variables.get(name.removeprefix("$"), None if name.startswith("$CI_") else "")

    for rule in rules:
        if may_hold(str(rule.get("if", "true")), look_up):
            return rule.get("when") not in ("manual", "never")
    return False
