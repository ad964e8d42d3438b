"""tsc 5, 6 and 7, on a project with most of the language in it and on real packages."""

import json
import re
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from support.differential import Subject
from support.node_projects import own_modules, rows, run_tool, tsc_rows
from support.projects import tsconfig
from support.subjects import read_files
from support.toolchains import TYPESCRIPT, corpus_sources

CRASHED = [("", 0, 0, "crashed", "")]
SUGGESTING = {"TS2552": "TS2304", "TS2833": "TS2503"}
FEATURES = {
    "lib": ["es2018"],
    "skipLibCheck": False,
    "skipDefaultLibCheck": True,
    "allowJs": True,
    "checkJs": True,
    "resolveJsonModule": True,
    "jsx": "react-jsx",
    "jsxImportSource": "@/view",
    "paths": {"@/*": ["./src/*"], "~/*": ["./over/*", "./base/*"]},
}
STRICTER = {"declaration": True, "noUnusedLocals": True, "noImplicitOverride": True, "rootDir": "."}


def features():
    return read_files(Path(__file__).with_name("typescript_features.txt"))


def inferring():
    """Few of its functions have a written type, and each file in src/show has an error that prints one."""
    return read_files(Path(__file__).with_name("typescript_inferring.txt"))


PROJECTS = {
    "inferring": (inferring, {"lib": ["es2018"]}),
    "features": (features, FEATURES),
    "stricter": (features, FEATURES | STRICTER),
    "immer": (partial(corpus_sources, "immer"), {}),
    "rxjs": (partial(corpus_sources, "rxjs"), {"lib": ["es2022", "dom"]}),
}


def make(version, options, projects, sources):
    settings = {"package.json": '{"type": "module"}', "tsconfig.json": tsconfig(**options)}
    return projects.plain(own_modules(TYPESCRIPT[version]) | settings | sources)


@contextmanager
def native_command(project):
    def run():
        done = run_tool(project, "tsc", "--noEmit", "--pretty", "false")
        return CRASHED if "goroutine " in done.stderr else tsc_rows(done.stdout)

    yield run


@contextmanager
def command_in_one_process(project):
    """A new Node for each run would take five times as long."""
    argv = ["node", "--max-semi-space-size=64", Path(__file__).with_name("cold_tsc.cjs")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=project.root, encoding="utf-8", **pipes) as node:

        def run():
            print(file=node.stdin, flush=True)
            printed = json.loads(node.stdout.readline())
            return CRASHED if printed is None else tsc_rows(printed)

        yield run


def without_order(row):
    """Leaves out what depends on the order in which 5 and 6 check files.

    They print a union in the order in which they met its members, explain the first member that fails, and
    suggest a spelling for their first ten unknown names only.
    """
    *place, code, text = row
    text = text.split("\n")[0]
    if code in SUGGESTING:
        code, text = SUGGESTING[code], text.partition(" Did you mean")[0]
    return (*place, code, " ".join(sorted(re.findall(r"\w+", text))) if " | " in text else text)


def warm_rows(run):
    return CRASHED if run.outcome == "failed" else rows(run)


SUBJECTS = {
    f"{version}-{name}": Subject(
        "tsc",
        sources,
        partial(make, version, options),
        native_command if version.startswith("ts7") else command_in_one_process,
        warm_rows,
        meaning=None if version.startswith("ts7") else without_order,
    )
    for version in TYPESCRIPT
    for name, (sources, options) in PROJECTS.items()
}
