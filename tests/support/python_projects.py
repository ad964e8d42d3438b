"""Python projects for tests: their tools, environments of their own, and the tools' native answers."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.toolchains import MYPY_AND_RUFF, cached, sh, venv

OTHER_CHECKERS = ("pyright==1.1.414", "basedpyright==1.40.2", "ty==1.5.0", "pyrefly==1.5.3")
REAL_PACKAGES = {
    "itsdangerous": "itsdangerous==2.2.0",
    "packaging": "packaging==25.0",
    "rich": "rich==14.1.0",
}
BAD, GOOD = 'count: int = "x"\n', "count: int = 123\n"

_PYRIGHT_LINE = r"^ +(/\S+?)(?::(\d+):(\d+) -|:| -) (?:error|warning):"
# Each tool's own text output, which the product never reads.
NATIVE = {
    "mypy": (
        [".", "--cache-dir", os.devnull, "--show-column-numbers"],
        r"^(\S+?):(\d+):(?:(\d+):)? error:",
    ),
    "ruff": (["check", "--no-cache", "--output-format=concise"], r"^(\S+):(\d+):(\d+): "),
    "pyright": ([], _PYRIGHT_LINE),
    "basedpyright": ([], _PYRIGHT_LINE),
    "ty": (["check", "--output-format=concise"], r"^(\S+):(\d+):(\d+): (?:error|warning)"),
    "pyrefly": (["check", "--output-format=min-text"], r"^ *(?:ERROR|WARN) (\S+?):(\d+):(\d+)"),
}


def tools(name):
    return venv(*(MYPY_AND_RUFF if name in ("mypy", "ruff") else OTHER_CHECKERS))


def with_tool(name):
    """An environment in which the tool is on PATH."""
    return os.environ | {"PATH": f"{tools(name)}/bin{os.pathsep}{os.environ['PATH']}"}


def make_environment(folder, package=""):
    """An empty .venv that the test may install in. Gives its site-packages, relative to the project."""
    sh(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=folder.root / package)
    return str(next((folder.root / package).glob(".venv/lib/*/site-packages")).relative_to(folder.root))


def native(folder, name):
    """(file, line, column) of each error and warning that the tool gives when a person runs it cold."""
    words, pattern = NATIVE[name]
    environ = with_tool(name)
    program = shutil.which(name, path=environ["PATH"])
    if (own := folder.root / ".venv").exists():
        environ |= {"VIRTUAL_ENV": str(own), "PATH": f"{own}/bin{os.pathsep}{environ['PATH']}"}
        words = [*words, f"--python-executable={own}/bin/python"] if name == "mypy" else words
    done = subprocess.run([program, *words], cwd=folder.root, env=environ, capture_output=True, text=True)
    assert done.returncode in (0, 1, 2), done
    found = re.findall(pattern, done.stdout, re.MULTILINE)
    return {
        (file.removeprefix(f"{folder.root}/"), int(row or 1), int(column or 1)) for file, row, column in found
    }


def positions(run):
    assert run.outcome != "failed", run.message
    return {(found.file, found.line, found.column) for found in run.diagnostics}


def real_package(name):
    """The sources of a published package: path -> text."""
    pinned = REAL_PACKAGES[name]

    def build(folder):
        sh(tools("mypy") / "bin/pip", "install", "--no-deps", "--no-compile", "-t", ".", pinned, cwd=folder)

    top = cached("python-package", [pinned], build)
    return {str(path.relative_to(top)): path.read_text() for path in sorted((top / name).rglob("*.py"))}


def edit_keeping_times(folder, name, old, new):
    """An edit that leaves the size and the mtime as they were."""
    path = Path(folder.root / name)
    before = path.stat()
    folder.edit(name, old, new)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
