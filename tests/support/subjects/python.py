"""The Python tools, on a project with many language features and on a small published package."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from support.differential import Subject
from support.python_projects import make_environment, real_package, tools, with_tool
from support.subjects import read_files

RULES = ["E", "F", "I", "B", "UP", "N", "INP", "TID", "TC", "A", "PYI", "RUF", "D1"]
SETTINGS = {
    "mypy": "[tool.mypy]\nstrict = true\nexplicit_package_bases = true\n",
    "ruff": f"[tool.ruff]\nextend-exclude = ['*_copy.py']\n[tool.ruff.lint]\nselect = {RULES}\n",
    "ty": "[tool.ty]\n",
    "pyright": "[tool.pyright]\n",
}
STOPPED, FAILED = [("stopped early",)], [("failed",)]


def features():
    site = os.path.relpath(sysconfig.get_path("purelib", "venv", {"base": "/.venv"}), "/")
    files = read_files(Path(__file__).with_name("python_features.txt"))
    return {path.replace("SITE", site): text for path, text in files.items()}


def make(tool, projects, sources):
    """The tool is in the project's environment, unless that has packages to mutate."""
    files = sources | {"pyproject.toml": SETTINGS[tool]}
    if not any(path.startswith(".venv/") for path in sources):
        return projects.plain(files | {".venv": tools(tool)})
    project = projects.plain(files)
    make_environment(project)
    return project


def run(project, tool, *words):
    environ = with_tool(tool) | {"VIRTUAL_ENV": str(project.root / ".venv"), "PYTHONDONTWRITEBYTECODE": "1"}
    argv = [tools(tool) / "bin" / tool, *words]
    return subprocess.run(argv, cwd=project.root, env=environ, capture_output=True, text=True)


def printed(pattern, done):
    found = re.finditer(pattern, done.stdout, re.MULTILINE)
    return [(m["file"], int(m["line"] or 1), int(m["column"] or 1), m["code"], m["text"]) for m in found]


@contextmanager
def cold_mypy(project):
    """Each run starts from a cache that has only the standard library, which would take most of its time."""
    flags = ["--show-column-numbers", f"--python-executable={project.root}/.venv/bin/python"]
    with tempfile.TemporaryDirectory() as scratch:
        text = "\n".join(path.read_text() for path in project.root.glob("*/*.py"))
        names = set(re.findall(r"^(?:from|import) (\w+)", text, re.MULTILINE)) & sys.stdlib_module_names
        run(project, "mypy", *flags, f"--cache-dir={scratch}/library", "-c", f"import {', '.join(names)}")

        def cold():
            shutil.rmtree(f"{scratch}/cache", ignore_errors=True)
            shutil.copytree(f"{scratch}/library", f"{scratch}/cache")
            done = run(project, "mypy", *flags, f"--cache-dir={scratch}/cache", ".")
            if done.returncode not in (0, 1):
                return FAILED if "INTERNAL ERROR" in done.stderr else STOPPED
            place = r"^(?P<file>\S+?)(?::(?P<line>\d+))?(?::(?P<column>\d+))?"
            return printed(rf"{place}: error: (?P<text>.*?)  \[(?P<code>[\w-]+)\]$", done)

        yield cold


@contextmanager
def cold_ty(project):
    def cold():
        done = run(project, "ty", "check", "--output-format=gitlab")
        if done.returncode not in (0, 1):
            return FAILED
        return [
            (
                each["location"]["path"],
                *each["location"]["positions"]["begin"].values(),
                *each["description"].strip().split(": ", 1),
            )
            for each in json.loads(done.stdout)
            if each["severity"] != "info"
        ]

    yield cold


@contextmanager
def cold_ruff(project):
    def cold():
        done = run(project, "ruff", "check", "--no-cache", "--output-format=json")
        return [
            (
                os.path.relpath(each["filename"], project.root),
                each["location"]["row"],
                each["location"]["column"],
                each["code"],
                each["message"].strip(),
            )
            for each in json.loads(done.stdout)
        ]

    yield cold


@contextmanager
def cold_pyright(project):
    def cold():
        done = run(project, "pyright", "--outputjson", "--pythonpath", ".venv/bin/python")
        return [
            (
                os.path.relpath(each["file"], project.root),
                each["range"]["start"]["line"] + 1,
                each.get("rule", ""),
            )
            for each in json.loads(done.stdout)["generalDiagnostics"]
            if each["severity"] != "information"
        ]

    yield cold


def rows(run):
    found = [(each.file, each.line, each.column, each.code, each.message) for each in run.diagnostics]
    return FAILED if run.outcome == "failed" else STOPPED if "" in run.unreached else found


def pyright_rows(run):
    return [
        (each.file, each.line, each.code if each.code.startswith("report") else "")
        for each in run.diagnostics
    ]


COLD = {"mypy": cold_mypy, "ruff": cold_ruff, "ty": cold_ty, "pyright": cold_pyright}
SOURCES = {"features": features, "itsdangerous": partial(real_package, "itsdangerous")}
SUBJECTS = {
    f"{tool}-{name}": Subject(
        tool,
        sources,
        partial(make, tool),
        cold,
        pyright_rows if tool == "pyright" else rows,
        partial(with_tool, tool),
    )
    for tool, cold in COLD.items()
    for name, sources in SOURCES.items()
}
