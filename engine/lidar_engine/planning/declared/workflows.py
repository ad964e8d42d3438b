"""The steps of the GitHub workflows that judge a push or a pull request."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.planning.declared.lines import UNKNOWN, Line, items, names_a_check, read_yaml
from lidar_engine.planning.declared.programs import is_checker
from lidar_engine.source.jsonc import table

_EVENTS = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"}
# The command of an action. `<input=default>` stands for one of its inputs.
_ACTIONS = {
    r"golangci/golangci-lint-action": "golangci-lint run <args=>",
    r"dominikh/staticcheck-action": "staticcheck ./...",
    r"(astral-sh|chartboost)/ruff-action": "ruff <args=check> <src=>",
    r"psf/black": "black <options=--check> <src=.>",
    r"jakebailey/pyright-action": "pyright <extra-args=>",
    r"ludeeus/action-shellcheck": "shellcheck",
    r"rhysd/actionlint|[\w-]+/actionlint": "actionlint",
    r"actions-rs(-plus)?/cargo": "cargo <command=> <args=>",
    r"[\w-]+/clippy-(check|action)": "cargo clippy <args=> <clippy_flags=>",
    r"[\w-]+/rustfmt(-check)?": "cargo fmt --check",
    r"creyd/prettier_action": "prettier <prettier_options=--check .>",
}
_OTHER_CHECK = re.compile(r"lint|spell|typos|zizmor|-check\b|check-|flake8|mypy")
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")


def files(project: Project) -> list[str]:
    found = project.find("*.yml", "*.yaml") if project.exists(".github") else []
    return [path for path in found if posixpath.dirname(path) == ".github/workflows"]


def lines(project: Project, path: str) -> Iterator[Line]:
    """Raises Unreadable."""
    workflow = table(read_yaml(project, path))
    events = workflow.get("on", "push")
    if _EVENTS.isdisjoint([events] if isinstance(events, str) else map(str, events)):
        return
    for name, job in table(workflow.get("jobs")).items():
        if isinstance(job, dict) and not str(job.get("runs-on")).startswith("windows"):
            at = Line("", f"the `{name}` job in {path}", is_check=names_a_check(f"{name} {job.get('name')}"))
            # A job that only calls another workflow reads like a step.
            for step in map(table, items(job.get("steps", [job]))):
                at = replace(at, variables={**at.variables, **_exported_by(step)})
                yield from _step(project, at, (workflow, job, step))


def _exported_by(step: Mapping[str, Any]) -> dict[str, str]:
    if not str(step.get("uses")).startswith("actions-rust-lang/setup-rust-toolchain@"):
        return {}
    return {"RUSTFLAGS": str(table(step.get("with")).get("rustflags", "-D warnings"))}


def _step(project: Project, at: Line, levels: tuple[Mapping[str, Any], ...]) -> Iterator[Line]:
    step = levels[-1]
    if any(str(level.get("if")).lower() == "false" for level in levels):
        return
    env = {str(key): str(value) for level in levels for key, value in table(level.get("env")).items()}
    usual = {k: v for level in levels for k, v in table(table(level.get("defaults")).get("run")).items()}
    at = replace(
        at,
        is_check=names_a_check(str(step["name"])) if "name" in step else at.is_check,
        is_enforced=all(str(level.get("continue-on-error")).lower() != "true" for level in levels),
        variables={**at.variables, "GITHUB_WORKSPACE": str(project.root)}
        | {k: _filled(v, {}) for k, v in env.items()},
    )
    action, inputs = str(step.get("uses", "")).partition("@")[0], table(step.get("with"))
    if action.startswith("./") and len(levels) < 6:
        for path in filter(
            project.has, (posixpath.normpath(f"{action}/action.{e}") for e in ("yml", "yaml"))
        ):
            for inner in items(table(table(read_yaml(project, path)).get("runs")).get("steps")):
                yield from _step(project, at, (*levels, table(inner)))
        return
    if action:
        text, place = _command_of(action.lower(), inputs), inputs.get("working-directory", "")
        at = replace(at, is_check=True, is_plain=_command_of(action.lower(), {}) == text)
    else:
        is_shell = re.match(r"(?:ba)?sh\b", str(step.get("shell", usual.get("shell", "sh"))))
        text = str(step.get("run", "")) if is_shell else ""
        place = step.get("working-directory", usual.get("working-directory", ""))
    for folder in _each_of_matrix(str(place), table(levels[1].get("strategy")).get("matrix")) if text else ():
        move = f'cd "{_filled(folder, at.variables)}"\n' if folder else ""
        yield replace(at, text=move + _filled(text, at.variables))


def _command_of(action: str, inputs: Mapping[str, Any]) -> str:
    for names, command in _ACTIONS.items():
        if re.fullmatch(names, action.removeprefix("docker://").partition(":")[0]):
            filled = re.sub(r"<([\w-]+)=(.*?)>", lambda each: str(inputs.get(each[1], each[2])), command)
            return " ".join(filled.split())
    name = re.sub(r"^(?:gh-)?actions?-|-actions?$|\.ya?ml$", "", posixpath.basename(action))
    is_check = action.startswith("reviewdog/") or _OTHER_CHECK.search(name) or is_checker(name)
    return shlex.quote(name) if is_check and not re.search(r"setup|install|matcher", name) else ""


def _each_of_matrix(text: str, matrix: Any) -> list[str]:
    varied = re.search(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}", text)
    values = items(table(matrix).get(varied[1])) if varied else []
    return [text.replace(varied[0], str(value)) for value in values] if varied and values else [text]


def _filled(text: str, variables: Mapping[str, str]) -> str:
    known = {"github.workspace": "$GITHUB_WORKSPACE"} | {f"env.{k}": v for k, v in variables.items()}
    return _EXPRESSION.sub(lambda found: known.get(found[1], UNKNOWN), text)
