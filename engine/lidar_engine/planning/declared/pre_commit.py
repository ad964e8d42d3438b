"""The hooks of .pre-commit-config.yaml, as the commands that they run."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from lidar_engine.checking.project import Project
from lidar_engine.planning.declared.lines import Hook, Line, items, read_yaml
from lidar_engine.source.jsonc import table

CONFIG = ".pre-commit-config.yaml"
# Published hooks whose id is not their command.
_COMMANDS = {
    r"ruff(-check)?": "ruff check --force-exclude",
    r"ruff-format": "ruff format",
    r"black-jupyter": "black",
    r"ty(-check)?": "ty check",
    r"pyrefly-.+": "pyrefly check",
    r"biome-(check|ci)": "biome check",
    r"biome-lint": "biome lint",
    r"biome-format": "biome format",
    r"actionlint-.+": "actionlint",
    r"golangci-lint(-full|-mod|-repo-mod)?": "golangci-lint run",
    r"go-staticcheck.*": "staticcheck ./...",
    r"go-vet.*": "go vet ./...",
    r"go-fmt(-repo)?": "gofmt",
    r"(cargo-)?fmt": "cargo fmt",
    r"cargo-check": "cargo check",
    r"(cargo-)?clippy": "cargo clippy",
}
_USUAL_ARGUMENTS = {
    "mypy": ["--ignore-missing-imports", "--scripts-are-modules"],
    "clippy": ["--", "-D", "warnings"],
}
_STAGES = {"pre-commit", "commit", "pre-push", "push"}


def lines(project: Project) -> Iterator[Line]:
    """Raises Unreadable."""
    config = table(read_yaml(project, CONFIG)) if project.has(CONFIG) else {}
    for repo in items(config.get("repos")):
        for hook in map(table, items(table(repo).get("hooks"))):
            stages = items(hook.get("stages", config.get("default_stages")))
            if repo.get("repo") != "meta" and (not stages or _STAGES.intersection(map(str, stages))):
                yield _line(hook, config)


def _line(hook: Mapping[str, Any], config: Mapping[str, Any]) -> Line:
    name = str(hook.get("id", "hook"))
    published = next((text for ids, text in _COMMANDS.items() if re.fullmatch(ids, name)), shlex.quote(name))
    # Of these languages' hooks, the entry is a pattern or a message.
    entry = hook.get("entry") if hook.get("language") not in ("pygrep", "fail") else None
    usual = [] if entry else _USUAL_ARGUMENTS.get(name, [])
    arguments = [*map(str, items(hook.get("args", usual)))]
    takes_files = str(hook.get("pass_filenames")).lower() != "false"
    files, exclude = (
        tuple(str(each[key]) for each in (config, hook) if each.get(key) and takes_files)
        for key in ("files", "exclude")
    )
    return Line(
        f"{' '.join(str(entry or published).split())} {shlex.join(arguments)}",
        f"the `{name}` hook in {CONFIG}",
        is_check=True,
        is_plain=not entry
        and not set(arguments) - {*usual, "--fix", "--exit-non-zero-on-fix", "--show-fixes"},
        hook=Hook(name, files, exclude),
    )
