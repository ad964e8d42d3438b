"""`harness_tests` beside a project's own runner, on planted faults.

    python -m benchmarks.suites CLONE pytest|vitest SOURCES [--faults 20] [--seed 1]

It runs the clone's tests, in a temporary copy, with the packages that the clone has installed. Each fault
makes one function in SOURCES, a glob, throw. docs/performance.md describes the method.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from random import Random
from xml.etree import ElementTree

from ast_grep_py import SgRoot
from tokenizers import Tokenizer

from benchmarks.timing import scratch_projects
from benchmarks.tokens import TOKENIZER
from support.mcp_client import McpClient
from support.projects import Folder

OLD_FAILURES = {
    "pytest": {
        "tests/test_long_broken.py": "".join(f"def test_old{n}():\n    assert {n} == 9\n" for n in range(3))
    },
    "vitest": {
        "test/long-broken.test.ts": 'import { expect, it } from "vitest";\n'
        + "".join(f'it("test_old{n}", () => expect({n}).toBe(9));\n' for n in range(3))
    },
}
FAULTS = {
    "pytest": ("python", "function_definition", 'raise ValueError("planted"); '),
    "vitest": ("typescript", "function_declaration", 'throw new Error("planted"); '),
}
# A fault that breaks more is one that any test would show.
MOST_FAILURES = 100


def make_project(projects, clone, runner):
    project = Folder(projects.base / "project")
    projects.made.append(project)
    subprocess.run(["git", "clone", "--quiet", "--shared", clone, project.root], check=True)
    installed = {
        name: (clone / name).resolve() for name in ("node_modules", ".venv") if (clone / name).exists()
    }
    settings = '[tests]\nenabled = true\nenv = { PYTHONPATH = "src" }\n'
    settings += 'command = "vitest run"\n' * (runner == "vitest")
    # Checkers would compete with the tests for the processor.
    settings += "".join(
        f"[checkers.{name}]\nenabled = false\n" for name in ("mypy", "pyright", "ruff", "tsc", "eslint")
    )
    project.write(installed | OLD_FAILURES[runner] | {"lidar-harness.toml": settings})
    project.git("add", "--all")
    project.git(
        "-c", "user.name=Tests", "-c", "user.email=tests@example.invalid", "commit", "-qm", "old failures"
    )
    return project


def faults(project, runner, sources, random):
    language, kind, statement = FAULTS[runner]
    found = []
    for path in sorted(project.root.glob(sources)):
        text = path.read_text()
        for function in SgRoot(text, language).root().find_all(kind=kind):
            body = function.field("body").named_children()
            simple = (each for each in body if each.kind() in ("return_statement", "lexical_declaration"))
            if first := next(simple, None):
                at = first.range().start.index
                found.append((str(path.relative_to(project.root)), text, text[:at] + statement + text[at:]))
    return random.sample(found, len(found))


def native(project, runner, only=None):
    """Its time, its output, and its failures as (file, name)."""
    report = project.root.with_name("junit.xml")
    if runner == "pytest":
        argv = [".venv/bin/pytest", "-q", f"--junitxml={report}", "-o", f"cache_dir={report.parent}/cache"]
        argv += ["--lf"] * bool(only)
    else:
        argv = ["node_modules/.bin/vitest", "run", "--no-cache", "--reporter=default", "--reporter=junit"]
        argv += [f"--outputFile={report}", *sorted({file for file, _ in only or ()})]
    env = {
        "CI": "true",
        "NO_COLOR": "1",
        "PYTHONPATH": "src",
        "PYTHONPYCACHEPREFIX": f"{report.parent}/bytecode",
    }
    began = time.perf_counter()
    done = subprocess.run(
        argv, cwd=project.root, env=os.environ | env, capture_output=True, text=True, timeout=600
    )
    seconds = time.perf_counter() - began
    cases = ElementTree.parse(report).iter("testcase")
    failed = (case for case in cases if case.find("failure") is not None or case.find("error") is not None)
    return seconds, done.stdout + done.stderr, [(case.get("classname"), case.get("name")) for case in failed]


def ours(agent):
    """The time to the first new failure and to the whole answer, and that answer."""
    began, first = time.perf_counter(), None
    while "Still running" in (text := agent.text("tests", waitSeconds=300 if first else 0.1)):
        if any("test_old" not in entry for entry in json.loads(text)["newFailures"]):
            first = first or time.perf_counter() - began
    whole = time.perf_counter() - began
    return first or whole, whole, text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("runner", choices=FAULTS)
    parser.add_argument("sources")
    parser.add_argument("--faults", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    given, tokenizer, rows = parser.parse_args(), Tokenizer.from_pretrained(TOKENIZER).compile(), []
    with scratch_projects() as projects:
        project = make_project(projects, given.clone, given.runner)
        old = native(project, given.runner)[2]
        with McpClient(project) as agent:
            agent.init()
            assert json.loads(ours(agent)[2])["ok"]
            for path, original, broken in faults(project, given.runner, given.sources, Random(given.seed)):
                project.write({path: broken})
                suite, output, failed = native(project, given.runner)
                if 0 < len(failed) - len(old) <= MOST_FAILURES and not re.search(
                    "errors? during collection", output
                ):
                    # A second try, and a run on the start.
                    reruns = 2 * native(project, given.runner, failed)[0]
                    first, whole, text = ours(agent)
                    answer = json.loads(text)
                    is_right = (answer["newFailureCount"], answer["knownFailureCount"]) == (
                        len(failed) - len(old),
                        len(old),
                    )
                    is_right &= "test_old" not in text
                    if not is_right:
                        print(f"{path}: {len(failed) - len(old)} new, and we said: {answer['message']}")
                    tokens = (len(tokenizer.encode(each).ids) for each in (text, output))
                    rows.append((is_right, suite, whole / (suite + reruns), first / suite, *tokens))
                project.write({path: original})
                if len(rows) == given.faults:
                    break
    right, suite, whole, first, told, pasted = zip(*rows, strict=True)
    print(f"{sum(right)} of {len(rows)} answers were exact, with {len(old)} old failures.")
    print(f"The suite takes {statistics.median(suite):.1f} s.")
    print(
        f"Whole answer / (suite + reruns): median {statistics.median(whole):.2f}, at most {max(whole):.2f}."
    )
    print(f"First failure / suite: median {statistics.median(first):.2f}.")
    print(f"Tokens, at the median: {statistics.median(told):,.0f} beside {statistics.median(pasted):,.0f}.")


if __name__ == "__main__":
    main()
