"""The tools that a case can name: how each is installed, and what its own command says when run cold."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from support.linters import python_linters
from support.node_projects import ESLINT, TYPED_ESLINT, eslint_rows, own_modules, rows, tsc_rows
from support.projects import tsconfig
from support.python_projects import NATIVE, positions, with_tool
from support.toolchains import TYPESCRIPT, require

BIOME_AND_OXLINT = ("@biomejs/biome@2.6.11", "oxlint@1.99.0")


@dataclass(frozen=True)
class CaseTool:
    checker: str
    # The cold command, unless the case has its own; and the flags that make either print what `read` takes.
    cold: str
    flags: str
    # Takes the project, the folder that the command ran in, and what it printed. Gives rows.
    read: Callable
    # A warm run as such rows.
    rows: Callable = positions
    # What every project starts with.
    files: Callable[[], dict] = dict
    environ: Callable[[], dict] = os.environ.copy
    # For pytest. Without one, its cases are among the quick tests.
    mark: str = "slow"


def run_cold(project, folder, command, environ):
    programs = f"{project.root}/node_modules/.bin:{project.root}/.venv/bin:{environ['PATH']}"
    environ = environ | {"PATH": programs, "CARGO_TARGET_DIR": f"{project.root}-target"}
    return subprocess.run(shlex.split(command), cwd=folder, env=environ, capture_output=True, text=True)


def _places_by(pattern):
    """The pattern's groups are the file, the line and the column."""

    def read(project, folder, done):
        found = set()
        for file, line, column in re.findall(pattern, done.stdout + done.stderr, re.MULTILINE):
            found.add((os.path.relpath(folder / file, project.root), int(line or 1), int(column or 1)))
        return found

    return read


def _node_files(*packages, **more):
    return lambda: own_modules(*packages) | {"package.json": '{"type": "module"}'} | more


def _tsc(package, mark=""):
    return CaseTool(
        "tsc",
        "tsc --noEmit",
        "--pretty false",
        lambda project, folder, done: tsc_rows(done.stdout),
        rows,
        _node_files(package, **{"tsconfig.json": tsconfig(lib=["es5"])}),
        mark=mark,
    )


def _eslint(*packages):
    return CaseTool(
        "eslint",
        "eslint .",
        "--format json",
        lambda project, folder, done: eslint_rows(project, done.stdout),
        rows,
        _node_files(*packages),
    )


def _biome(*packages):
    read = _places_by(r"^::\w+ title=[^,]+,file=([^,]+),line=(\d+),endLine=\d+,col=(\d+)")
    return CaseTool("biome", "biome lint .", "--reporter=github", read, files=_node_files(*packages))


def _python(name, mark="slow"):
    words, pattern = NATIVE[name]
    cold = shlex.join([name, *words])
    return CaseTool(name, cold, "", _places_by(pattern), environ=lambda: with_tool(name), mark=mark)


def _installed(name, mark, cold, flags):
    def environ():
        require(name)
        return os.environ.copy()

    return CaseTool(name, cold, flags, _GNU, environ=environ, mark=mark)


_GNU = _places_by(r"^([^\s:][^:\n]*):(\d+):(\d+): ")
TOOLS = {
    "ts4": _tsc("typescript@4.9.5", "slow"),
    "ts5": _tsc(TYPESCRIPT["ts5"]),
    "ts6": _tsc(TYPESCRIPT["ts6"]),
    "ts7": _tsc(TYPESCRIPT["ts7"]),
    "eslint8": _eslint(ESLINT[8]),
    "eslint9": _eslint(ESLINT[9]),
    "eslint10": _eslint(ESLINT[10]),
    "eslint-plugins": _eslint(*TYPED_ESLINT),
    "biome1": _biome("@biomejs/biome@1.9.4"),
    "biome2.3": _biome("@biomejs/biome@2.3.7"),
    "biome2": _biome(*BIOME_AND_OXLINT),
    "oxlint": CaseTool("oxlint", "oxlint", "--format=unix", _GNU, files=_node_files(*BIOME_AND_OXLINT)),
    "ruff": _python("ruff", mark=""),
    "mypy": _python("mypy", mark=""),
    "ty": _python("ty", mark=""),
    "pyright": _python("pyright"),
    "pyrefly": _python("pyrefly"),
    "flake8": CaseTool("flake8", "flake8", "", _GNU, files=lambda: {".venv": python_linters()}),
    "shellcheck": _installed("shellcheck", "shell", "shellcheck", "--format=gcc"),
    "actionlint": _installed("actionlint", "shell", "actionlint", "-oneline"),
    "cargo": _installed("cargo", "rust", "cargo check --all-targets", "--message-format=short"),
    "go": _installed("go", "go", "go vet ./...", ""),
}
