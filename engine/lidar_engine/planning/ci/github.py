"""The jobs of the GitHub workflows that judge a push or a pull request."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.planning.ci import actions
from lidar_engine.planning.ci.conditions import Value, as_text, evaluate, may_hold
from lidar_engine.planning.ci.lines import CiJob, Line, is_true, items, number_of, read_yaml, texts
from lidar_engine.planning.ci.matrix import Leg, legs_of, work_of
from lidar_engine.planning.ci.names import DEPLOYS, ON_WINDOWS, USES_A_SECRET, names_a_deployment
from lidar_engine.source.jsonc import table

_REFS = {
    "pull_request": "refs/pull/1/merge",
    "merge_group": "refs/heads/gh-readonly-queue",
    "push": "refs/heads/main",
}
_SHELLS = {
    "": ("bash", "-e", "-c"),
    "bash": ("bash", "-e", "-o", "pipefail", "-c"),
    "sh": ("sh", "-e", "-c"),
    "python": ("python3", "-c"),
}
_EXPRESSION = re.compile(r"\$\{\{(.{0,2000}?)\}\}", re.DOTALL)
_SECRET = re.compile(r"\$\{\{(?:(?!\$\{\{)[^}])*?\bsecrets\b(?!\.GITHUB_TOKEN)", re.IGNORECASE)
_OWN_TOKEN = re.compile(r"\bsecrets\.GITHUB_TOKEN", re.IGNORECASE)
_DEEPEST = 4
_MOST_STEPS = 2000


@dataclass(frozen=True, slots=True)
class _Scope:
    """What the expressions of one step can see."""

    root: str
    events: tuple[str, ...]
    file: str
    origin: str = ""
    name: str = ""
    leg: Leg = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    is_enforced: bool = True
    obstacle: str = ""
    depth: int = 0

    def within(self, level: Mapping[str, Any]) -> "_Scope":
        """Returns the scope with the variables and defaults of a workflow, a job or a step."""
        filled = {name: value for name, value in self.filled(level.get("env")).items() if "${{" not in value}
        defaults = {**self.defaults, **table(table(level.get("defaults")).get("run"))}
        is_enforced = self.is_enforced and not is_true(self.fill(level.get("continue-on-error")))
        return replace(self, env={**self.env, **filled}, defaults=defaults, is_enforced=is_enforced)

    def allows(self, level: Mapping[str, Any]) -> bool:
        """Whether the `if` of a job or a step may hold for one of the events."""
        condition = level.get("if")
        if not isinstance(condition, str):
            return True
        condition = _EXPRESSION.sub(r"\1", condition)
        return any(may_hold(condition, replace(self, events=(event,)).look_up) for event in self.events)

    def fill(self, text: object) -> str:
        """Returns a text with its expressions filled in. One that only GitHub knows stays as it is."""

        def value_of(found: re.Match[str]) -> str:
            value = evaluate(found[1], self.look_up)
            return found[0] if value is None else as_text(value)

        if not isinstance(text, str):
            return ""
        return _EXPRESSION.sub(value_of, text)

    def filled(self, values: object) -> dict[str, str]:
        return {str(name): self.fill(value) for name, value in table(values).items()}

    def look_up(self, name: str) -> Value:
        context, *path = name.split(".")
        tables: dict[str, Any] = {"matrix": self.leg, "env": self.env, "inputs": self.inputs}
        if context not in tables:
            known = {
                "github.workspace": self.root,
                "github.event_name": self.events[0],
                "github.ref": _REFS[self.events[0]],
                "runner.os": "Linux",
            }
            return known.get(name)
        value = tables[context]
        for key in path:
            value = table(value).get(key)
        if value is None and (context == "inputs" or (context == "matrix" and self.leg)):
            return ""
        if isinstance(value, str) and "${{" not in value:
            return value
        return None


def files(project: Project) -> list[str]:
    if not project.exists(".github"):
        return []
    return [
        path for path in project.find("*.yml", "*.yaml") if posixpath.dirname(path) == ".github/workflows"
    ]


def jobs(project: Project, path: str) -> Iterator[CiJob]:
    """Yields the jobs of one workflow file. Raises UnreadableFile."""
    workflow = table(read_yaml(project, path))
    triggers = workflow.get("on", "push")
    named = triggers if isinstance(triggers, dict) else dict.fromkeys(texts(triggers))
    events = tuple(event for event in _REFS if event in named and not _is_for_tags(table(named[event])))
    if events:
        yield from _Reader(project).workflow(workflow, _Scope(str(project.root), events, path))


class _Reader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._steps_left = _MOST_STEPS

    def workflow(self, workflow: Mapping[str, Any], outer: _Scope) -> Iterator[CiJob]:
        for name, job in table(workflow.get("jobs")).items():
            job = table(job)
            obstacle = outer.obstacle or _why_never_run(name, job, workflow)
            origin = f"the `{name}` job in {outer.file}"
            scope = replace(outer.within(workflow), origin=origin, name=name, obstacle=obstacle)
            allowed = []
            for leg in legs_of(table(job.get("strategy")).get("matrix")):
                on_leg = replace(scope, leg=leg)
                if on_leg.allows(job):
                    allowed.append(on_leg.within(job))
            yield from self._legs(name, job, _on_the_nearest_system(job, allowed))

    def _legs(self, name: str, job: Mapping[str, Any], scopes: list[_Scope]) -> Iterator[CiJob]:
        """Yields one job for the legs that do the same work. Each step comes from the first leg with it."""
        by_work: dict[object, list[_Scope]] = {}
        for scope in scopes:
            by_work.setdefault(work_of(scope.leg), []).append(scope)
        steps = _steps_in(job)
        needs = []
        if any("download-artifact" in str(step.get("uses")) for step in steps):
            needs = texts(job.get("needs"))
        for alike in by_work.values():
            if "uses" in job:
                yield from self._called_workflow(job, alike[0])
            else:
                file = alike[0].file
                lines = list(self._steps(steps, alike))
                yield CiJob(lines, f"{file} {name}", tuple(f"{file} {needed}" for needed in needs))

    def _called_workflow(self, job: Mapping[str, Any], scope: _Scope) -> Iterator[CiJob]:
        called = str(job["uses"])
        path = posixpath.normpath(called)
        if called.startswith("./") and self._project.has(path) and scope.depth < _DEEPEST:
            workflow = table(read_yaml(self._project, path))
            declared = table(table(workflow.get("on")).get("workflow_call")).get("inputs")
            inputs = _inputs(declared, job, scope)
            inner = replace(scope, file=path, leg={}, env={}, inputs=inputs, depth=scope.depth + 1)
            yield from self.workflow(workflow, inner)
        elif scope.obstacle != DEPLOYS and not actions.DEPLOYS.search(called):
            obstacle = f"it is the workflow {called}, which can't be read here"
            name = posixpath.basename(called.partition("@")[0])
            line = Line("", scope.file, number_of(job["uses"]), scope.origin, name, obstacle=obstacle)
            yield CiJob([line])

    def _steps(self, steps: list[dict[str, Any]], scopes: list[_Scope]) -> Iterator[Line]:
        for step in steps:
            scope = next((each for each in scopes if each.allows(step)), None)
            self._steps_left -= 1
            if scope is None or self._steps_left < 0:
                continue
            action = str(step.get("uses", "")).partition("@")[0]
            inputs = scope.filled(step.get("with"))
            if action.startswith("./"):
                yield from self._local_action(action, step, scope.within(step))
            elif action:
                yield from _published_action(action.lower(), inputs, step, scope.within(step))
            else:
                yield _run_step(step, scope.within(step))
            if exported := actions.variables_set_by(action, inputs):
                scopes = [replace(each, env={**exported, **each.env}) for each in scopes]

    def _local_action(self, folder: str, step: Mapping[str, Any], scope: _Scope) -> Iterator[Line]:
        paths = (posixpath.normpath(f"{folder}/action.yml"), posixpath.normpath(f"{folder}/action.yaml"))
        path = next(filter(self._project.has, paths), None)
        if path is None or scope.depth >= _DEEPEST:
            return
        action = table(read_yaml(self._project, path))
        inputs = _inputs(action.get("inputs"), step, scope)
        inner = replace(scope, file=path, inputs=inputs, defaults={}, depth=scope.depth + 1)
        yield from self._steps(_steps_in(table(action.get("runs"))), [inner])


def _steps_in(job: Mapping[str, Any]) -> list[dict[str, Any]]:
    return list(map(table, items(job.get("steps"))))


def _run_step(step: Mapping[str, Any], scope: _Scope) -> Line:
    settings = {**scope.defaults, **step}
    line = _line(scope.fill(step.get("run")), settings.get("working-directory"), step, scope)
    named = scope.fill(settings.get("shell"))
    if named in _SHELLS:
        return replace(line, shell=_SHELLS[named])
    if re.search(r"\bbash\b", named):
        return line
    return replace(line, obstacle=line.obstacle or f"it is written for {named}")


def _published_action(
    action: str, inputs: Mapping[str, str], step: Mapping[str, Any], scope: _Scope
) -> Iterator[Line]:
    if command := actions.command_of(action, inputs):
        yield _line(command, inputs.get("working-directory"), step, scope)
    elif name := actions.name_as_check(action):
        obstacle = f"it is the action {action}, which only GitHub can run"
        yield replace(_line("", "", step, scope), name=name, obstacle=obstacle)


def _line(text: str, place: object, step: Mapping[str, Any], scope: _Scope) -> Line:
    folder = scope.fill(place)
    obstacle = scope.obstacle
    if not obstacle and (unknown := _EXPRESSION.search(f"{folder} {text}")):
        obstacle = f"only GitHub knows `{unknown[1].strip()}`"
    if "${{" in folder:
        folder = ""
    return Line(
        _EXPRESSION.sub("$UNKNOWN", text),
        scope.file,
        number_of(step.get("run") or step.get("uses")),
        scope.origin,
        name=scope.fill(step.get("name")) or scope.name,
        folder=folder,
        env={"GITHUB_WORKSPACE": scope.root, **scope.env},
        shell=_SHELLS[""],
        is_in_ci=True,
        is_enforced=scope.is_enforced,
        obstacle=obstacle,
    )


def _inputs(declared: object, caller: Mapping[str, Any], scope: _Scope) -> dict[str, str]:
    usual = {name: scope.fill(table(each).get("default")) for name, each in table(declared).items()}
    return usual | scope.filled(caller.get("with"))


def _is_for_tags(filters: Mapping[str, Any]) -> bool:
    return "tags" in filters and not {"branches", "branches-ignore"} & filters.keys()


def _on_the_nearest_system(job: Mapping[str, Any], scopes: list[_Scope]) -> list[_Scope]:
    """Returns the legs on Linux, or else on macOS, whose shell is the same."""
    on_linux, on_macos, on_windows = [], [], []
    for scope in scopes:
        system = " ".join(map(scope.fill, texts(job.get("runs-on")))).lower()
        if "windows" in system:
            on_windows.append(replace(scope, obstacle=scope.obstacle or ON_WINDOWS))
        elif "macos" in system:
            on_macos.append(scope)
        else:
            on_linux.append(scope)
    return on_linux or on_macos or on_windows


def _why_never_run(name: str, job: Mapping[str, Any], workflow: Mapping[str, Any]) -> str:
    steps = _steps_in(job)
    uses_deploying_action = any(actions.DEPLOYS.search(str(step.get("uses", ""))) for step in steps)
    if "environment" in job or names_a_deployment(name) or uses_deploying_action:
        return DEPLOYS
    for level in (workflow, job, *steps):
        if any(map(_SECRET.search, _values_in(level))):
            return USES_A_SECRET
    # Every job has GitHub's own token, so it is no sign of anything where only an action is given it.
    for step in steps:
        if "run" in step and any(map(_OWN_TOKEN.search, _values_in(step))):
            return USES_A_SECRET
    return ""


def _values_in(level: Mapping[str, Any]) -> list[str]:
    return texts([level.get("run"), *table(level.get("env")).values(), *table(level.get("with")).values()])
