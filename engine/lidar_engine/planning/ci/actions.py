"""Published GitHub actions. None can run here, but some only call a tool that the project may have."""

import posixpath
import re
from collections.abc import Mapping

from lidar_engine.planning.ci.names import is_checker

# `<input=default>` stands for one of the action's inputs.
_COMMANDS = {
    r"golangci/golangci-lint-action": "golangci-lint run <args=>",
    r"dominikh/staticcheck-action": "staticcheck ./...",
    r"(astral-sh|chartboost)/ruff-action": "ruff <args=check> <src=>",
    r"psf/black": "black <options=--check> <src=.>",
    r"jakebailey/pyright-action": "pyright <extra-args=>",
    r"rhysd/actionlint|[\w-]+/actionlint": "actionlint",
    r"actions-rs(-plus)?/cargo": "cargo <command=> <args=>",
    r"[\w-]+/clippy-(check|action)": "cargo clippy <args=> <clippy_flags=>",
    r"[\w-]+/rustfmt(-check)?": "cargo fmt --all --check",
    r"gradle/gradle-build-action": "./gradlew <arguments=--version>",
    r"creyd/prettier_action": "prettier <prettier_options=--check .>",
    r"crate-ci/typos": "typos <files=>",
    r"pre-commit/action": "pre-commit run <extra_args=--all-files>",
}
_CHECK = re.compile(r"lint|spell|zizmor|-check\b|check-|flake8|mypy|shellcheck|deny|audit|semver|format")
DEPLOYS = re.compile(r"deploy|publish|release|-pages|build-push|changesets/|auto-commit|create-pull-request")


def command_of(action: str, inputs: Mapping[str, str]) -> str:
    """Returns the command that an action runs, or an empty text if we know of none."""
    for names, command in _COMMANDS.items():
        if re.fullmatch(names, action.removeprefix("docker://").partition(":")[0]):
            filled = re.sub(r"<([\w-]+)=([^<>]*)>", lambda each: inputs.get(each[1], each[2]), command)
            return " ".join(filled.split())
    return ""


def name_as_check(action: str) -> str:
    """Returns a name for an action that seems to be a check, and else an empty text."""
    name = re.sub(r"^(?:gh-)?actions?-|-actions?$", "", posixpath.basename(action))
    is_check = action.startswith("reviewdog/") or _CHECK.search(name) or is_checker(name)
    if is_check and not re.search(r"setup|install|matcher", name):
        return name
    return ""


def variables_set_by(action: str, inputs: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that an action sets for the later steps of its job."""
    if action == "actions-rust-lang/setup-rust-toolchain":
        return {"RUSTFLAGS": inputs.get("rustflags", "-D warnings")}
    return {}
