"""The format, lint and test gates that a project's manifests suggest. They run only when named."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from lidar_engine.core.errors import UserError
from lidar_engine.core.text import read_source
from lidar_engine.gates.loading import merge_gates
from lidar_engine.gates.model import Gate

_NAMES = ("format", "lint", "test")
_Offers = Iterator[tuple[str, str]]

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# A plain `format` script rewrites files and always passes, so it is no gate.
_SCRIPTS = {
    "format": ("format:check", "format-check", "fmt:check", "check:format", "prettier:check"),
    "lint": ("lint",),
    "test": ("test",),
}
_NODE_TOOLS = {
    "format": ("prettier --check .", "biome format ."),
    "lint": ("eslint .", "biome lint .", "oxlint"),
    "test": ("vitest run", "jest"),
}
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")


def builtin_gates(root: Path) -> list[Gate]:
    """In a project with several languages, a gate runs each one's command."""
    offers = [offer for find in (_node, _python, _go, _rust, _jvm) for offer in find(root)]
    commands = {name: [command for offered, command in offers if offered == name] for name in _NAMES}
    return [Gate(name, " && ".join(found), cwd=str(root)) for name, found in commands.items() if found]


def select_gates(root: Path, configured: Sequence[Gate], names: Sequence[str] | None) -> list[Gate]:
    """The configured gates, or else those named, built-in ones included. Raises UserError."""
    if not names:
        return list(configured)
    unconfigured = [gate for gate in builtin_gates(root) if gate.name not in {g.name for g in configured}]
    # The project's own order holds, since its later gates may rely on earlier ones.
    offered = merge_gates(unconfigured, configured)
    known = [gate.name for gate in offered]
    for name in names:
        if name not in known:
            hint = "; pgo compares a tree before and after a command, so only the guard runs it"
            choices = f"the gates are {', '.join(known)}" if known else "this project has none"
            raise UserError(f"no gate is called {name!r}; {choices}{hint if name == 'pgo' else ''}")
    return [gate for gate in offered if gate.name in names]


def nothing_configured(root: Path) -> str:
    names = ", ".join(gate.name for gate in builtin_gates(root))
    builtin = f", or name a built-in gate: {names}" if names else ""
    return f"no gates are configured, so nothing ran. Add [gates.NAME] to lidar-harness.toml{builtin}."


def _node(root: Path) -> _Offers:
    text = read_source(root / "package.json")
    if text is None:
        return
    try:
        scripts = dict(json.loads(text).get("scripts") or {})
    except (ValueError, TypeError, AttributeError):
        scripts = {}
    manager = next((name for lock, name in _LOCK_FILES.items() if (root / lock).exists()), "npm")
    for name in _NAMES:
        commands = [f"{manager} run {script}" for script in _SCRIPTS[name] if script in scripts]
        tools = (f"node_modules/.bin/{tool}" for tool in _NODE_TOOLS[name])
        commands += [tool for tool in tools if (root / tool.split()[0]).exists()]
        if commands:
            yield name, commands[0]


def _python(root: Path) -> _Offers:
    if not any((root / manifest).exists() for manifest in _PYTHON_MANIFESTS):
        return
    environments = filter(None, (root / ".venv", root / "venv", os.environ.get("VIRTUAL_ENV")))
    path = os.pathsep.join([*(f"{folder}/bin" for folder in environments), *os.get_exec_path()])

    def program(name: str) -> str:
        # One that is missing stays in the command, so that the gate fails and says so.
        return shlex.quote(shutil.which(name, path=path) or name)

    if "[tool.black]" in (read_source(root / "pyproject.toml") or ""):
        yield "format", f"{program('black')} --check ."
    else:
        yield "format", f"{program('ruff')} format --check --no-cache ."
    yield "lint", f"{program('ruff')} check --no-cache --no-fix ."
    yield "test", f"{program('pytest')} -q"


def _go(root: Path) -> _Offers:
    if (root / "go.mod").exists():
        # gofmt exits 0 whatever it lists.
        yield "format", 'unformatted=$(gofmt -l .) && printf %s "$unformatted" && test -z "$unformatted"'
        yield "lint", "go vet ./..."
        yield "test", "go test ./..."


def _rust(root: Path) -> _Offers:
    if (root / "Cargo.toml").exists():
        yield "format", "cargo fmt --all --check"
        yield "lint", "cargo clippy --workspace --all-targets -- -D warnings"
        yield "test", "cargo test --workspace"


def _jvm(root: Path) -> _Offers:
    if (root / "pom.xml").exists():
        yield "test", f"{'./mvnw' if (root / 'mvnw').exists() else 'mvn'} -B -q test"
    elif any(root.glob("*.gradle")) or any(root.glob("*.gradle.kts")):
        yield "test", f"{'./gradlew' if (root / 'gradlew').exists() else 'gradle'} --console=plain test"
