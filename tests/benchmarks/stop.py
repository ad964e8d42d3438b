"""An agent's stop right after an edit, beside the project's own commands run by hand with warm caches.

Both sides get the same edits in turn, each in a copy of its own. Our time includes the hook after the edit.
A last edit breaks one check, and must refuse the stop.

python -m benchmarks.stop [--smoke] [CASE...]
"""

import argparse
import os
import statistics
import subprocess
import time
from dataclasses import dataclass

from benchmarks.timing import PAUSE, milliseconds, print_head, print_row, scratch_projects, timed
from support.ci import running
from support.hook_calls import Hooks
from support.projects import tsconfig
from support.python_projects import real_package
from support.toolchains import MYPY_AND_RUFF, TYPESCRIPT, corpus_sources, node_modules, venv

PRETTIER = "prettier --check src"
BUNDLE = "esbuild src/index.ts --bundle --outdir=dist"
TSC = "tsc --noEmit --incremental"
# Longer than the daemon's pause, together with the slowest of these checks.
THINKING_SECONDS = 15


@dataclass(frozen=True)
class Case:
    language: str
    commands: tuple[str, ...]
    formatter: str


CASES = {
    "zod-no-warm-checker": Case("ts", (PRETTIER, BUNDLE), "prettier --write src"),
    "zod-one-command": Case("ts", (PRETTIER,), "prettier --write src"),
    "zod-with-tsc": Case("ts", (TSC, PRETTIER, BUNDLE), "prettier --write src"),
    "rich-with-mypy": Case("py", ("mypy rich", "ruff check rich", "ruff format --check rich"), "ruff format"),
}
EDITS = {
    "ts": ("src/v4/locales/ar.ts", "export const added{0} = {0};\n"),
    "py": ("rich/markdown.py", "\nADDED_{0} = {0}\n"),
}


def make_project(projects, case):
    files = running(*case.commands) | {"lidar-harness.toml": "wait = 600\nreview_every = 0\n"}
    if case.language == "py":
        files |= real_package("rich") | {".venv": venv(*MYPY_AND_RUFF), "pyproject.toml": ""}
    else:
        packages = node_modules(TYPESCRIPT["ts5"], "prettier@3.6.2", "esbuild@0.25.10")
        files |= corpus_sources("zod") | {"package.json": '{"type": "module"}', "node_modules": packages}
        files[".gitignore"] = "node_modules\ndist\n*.tsbuildinfo\n"
        if TSC in case.commands:
            files["tsconfig.json"] = tsconfig(lib=["es2022", "dom", "dom.iterable"])
    project = projects.plain(files)
    assert by_hand(project, case.formatter) == 0
    return project


def by_hand(project, command):
    path = f"{project.root}/node_modules/.bin:{project.root}/.venv/bin:{os.environ['PATH']}"
    env = os.environ | {"PATH": path}
    return subprocess.run(["sh", "-c", command], cwd=project.root, env=env, capture_output=True).returncode


def measure(projects, case, rounds):
    ours, theirs = make_project(projects, case), make_project(projects, case)
    path, addition = EDITS[case.language]
    original, agent = ours.read(path), Hooks(ours).ready()
    native, at_once, after_pause = [], [], []
    for number in range(rounds + 1):
        text = original + addition.format(number)
        time.sleep(PAUSE)
        with timed(native):
            theirs.write({path: text})
            for command in case.commands:
                by_hand(theirs, command)
        agent.prompt()
        with timed(at_once):
            agent.write(path, text)
            assert not agent.refusal()
    for number in range(rounds + 1, rounds + 4):
        agent.prompt()
        agent.write(path, original + addition.format(number))
        time.sleep(THINKING_SECONDS)
        with timed(after_pause):
            assert not agent.refusal()
    agent.prompt()
    agent.write(path, original + addition.format(0).replace(" = ", "  =  "))
    assert "is not formatted" in agent.refusal()
    # The first round fills the caches on both sides.
    return native[1:], at_once[1:], after_pause


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="2 rounds")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    options = parser.parse_args()
    print_head("Case", "By hand", "p95", "Edit and stop", "p95", "Ratio", "Stop after a pause")
    for name in options.cases or CASES:
        with scratch_projects() as projects:
            native, at_once, after_pause = measure(projects, CASES[name], 2 if options.smoke else 8)
        ratio = statistics.median(at_once) / statistics.median(native)
        times = (*milliseconds(native), *milliseconds(at_once))
        print_row(name, *times, f"{ratio:.2f}", milliseconds(after_pause)[0])


if __name__ == "__main__":
    main()
