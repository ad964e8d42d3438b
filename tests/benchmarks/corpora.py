"""Real libraries, with the real checkers and formatters that the accuracy benchmark runs on them."""

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.edits import PYTHON, TYPESCRIPT, Syntax
from lidar_engine.core.model import Diagnostic
from support import toolchains
from support.projects import tsconfig

# Stricter than these libraries ask for, so that they have errors of their own. None depends on layout.
TSC_OPTIONS = dict.fromkeys(
    (
        "noUncheckedIndexedAccess",
        "exactOptionalPropertyTypes",
        "noPropertyAccessFromIndexSignature",
        "noImplicitOverride",
        "noImplicitReturns",
        "noUnusedParameters",
    ),
    True,
)
MYPY_OPTIONS = ("--strict", "--disallow-any-explicit", "--ignore-missing-imports", "--no-warn-unused-ignores")
RUFF_RULES = "F,B,ANN,ARG,FBT,SLF,PLR2004,S101,EM,TRY003,N,A,C4,SIM"
PYTHON_LIBRARIES = {"rich": "rich==13.9.4", "requests": "requests==2.32.3", "jinja2": "jinja2==3.1.4"}
_TSC_LINE = re.compile(r"^(\S.*?)\((\d+),(\d+)\): error (TS\d+): (.*(?:\n .*)*)", re.MULTILINE)


class StoppedEarly(Exception):
    """The checker crashed, or an edit broke the syntax."""


@dataclass(frozen=True)
class Corpus:
    name: str
    syntax: Syntax
    files: dict[str, str]
    check: Callable  # folder -> {checker: diagnostics}
    reformat: Callable  # folder, paths, random


def output(*argv, cwd):
    return subprocess.run(argv, cwd=cwd, capture_output=True, text=True).stdout


def typescript(library):
    tools = toolchains.node_modules(toolchains.TYPESCRIPT["ts7"], "prettier@3.6.2") / ".bin"

    def check(folder):
        (folder / "tsconfig.json").write_text(tsconfig(lib=["es2022", "dom"], **TSC_OPTIONS))
        rows = _TSC_LINE.findall(output(tools / "tsc", "--pretty", "false", cwd=folder))
        found = [Diagnostic(path, int(line), int(column), *rest) for path, line, column, *rest in rows]
        if not any(d.code == "TS2345" for d in found):
            raise StoppedEarly(f"tsc: {found[:1]}")
        return {"tsc": found}

    def reformat(folder, paths, random):
        style = [flag for flag in ("--no-semi", "--single-quote", "--use-tabs") if random.random() < 0.5]
        width = random.choice([50, 60, 80, 140])
        toolchains.sh(tools / "prettier", "--write", f"--print-width={width}", *style, *paths, cwd=folder)

    return Corpus(library, TYPESCRIPT, toolchains.corpus_sources(library), check, reformat)


def python(libraries):
    tools = toolchains.venv(*toolchains.MYPY_AND_RUFF) / "bin"
    installed = next(toolchains.venv(*PYTHON_LIBRARIES.values()).glob("lib/*/site-packages"))
    paths = sorted(path for library in libraries for path in (installed / library).rglob("*.py"))
    files = {str(path.relative_to(installed)): path.read_text() for path in paths}

    def check(folder):
        cache = f"--cache-dir={folder.with_name('mypy-cache')}"
        printed = output(tools / "mypy", "-O", "json", cache, *MYPY_OPTIONS, *libraries, cwd=folder)
        if any(not line.startswith("{") for line in printed.splitlines()):
            raise StoppedEarly("mypy crashed")
        rows = [row for row in map(json.loads, printed.splitlines()) if row["severity"] == "error"]
        mypy = [Diagnostic(r["file"], r["line"], r["column"] + 1, r["code"], r["message"]) for r in rows]
        if not any(d.code == "name-defined" for d in mypy):
            raise StoppedEarly(f"mypy: {mypy[:1]}")
        flags = (
            "--isolated",
            "--no-cache",
            "--ignore-noqa",
            "--output-format=json",
            f"--select={RUFF_RULES}",
        )
        ruff = []
        for row in json.loads(output(tools / "ruff", "check", *flags, cwd=folder)):
            path, place = row["filename"].removeprefix(f"{folder}/"), row["location"]
            ruff.append(Diagnostic(path, place["row"], place["column"], row["code"], row["message"]))
        return {"mypy": mypy, "ruff": ruff}

    def reformat(folder, paths, random):
        quotes = f"format.quote-style='{random.choice(['single', 'double'])}'"
        width = f"--line-length={random.choice([50, 60, 79, 140])}"
        flags = ("--isolated", "--no-cache", width, "--config", quotes)
        toolchains.sh(tools / "ruff", "format", *flags, *paths, cwd=folder)

    return Corpus(", ".join(libraries), PYTHON, files, check, reformat)
