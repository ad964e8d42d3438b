"""Save-to-answer times through MCP for Go, Cargo, Maven and Gradle, beside each tool's own warm command.

Both sides get the same edits in turn, each in a copy of its own. An edit adds a function to one file, with a
type error or without. No text is used twice, so no cache has seen it. Every answer is checked.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.timing import (
    PAUSE,
    checkers_megabytes,
    print_head,
    print_row,
    scratch_projects,
    start_session,
    timed,
)
from support.java import commons_cli, pom, published_sources
from support.mcp_client import McpClient
from support.published import crate_files, go_module

FIRST = "first errors"
CLI = "src/main/java/org/apache/commons/cli"
LANG = "src/main/java/org/apache/commons/lang3"
GRADLE_BUILD = {"build.gradle": "plugins { id 'java' }\n"}


@dataclass(frozen=True)
class Subject:
    package: str
    files: Callable
    native: str
    # A file that little depends on, and one that nearly everything does.
    leaf: str
    hub: str
    # With a number, and the value that it returns.
    function: str


JAVA = "static int planted%d() { return %s; }\n"
JAVA_FIELD = "static int planted%d = %s;\n"
# After this edit we have Gradle compile the whole module.
JAVA_CLASS = "static class Planted%d { int number = %s; }\n"
JAVA_FILES = (f"{CLI}/PatternOptionBuilder.java", f"{CLI}/Option.java")
SUBJECTS = {
    "go": Subject(
        "go-cmp 0.7.0",
        lambda: go_module("github.com/google/go-cmp@v0.7.0"),
        "go vet ./...",
        "cmp/cmpopts/sort.go",
        "cmp/path.go",
        "func Planted%d() int { return %s }\n",
    ),
    "cargo": Subject(
        "aho-corasick 1.1.3",
        lambda: crate_files("aho-corasick", "1.1.3"),
        "cargo check --workspace --all-targets",
        "src/util/debug.rs",
        "src/util/primitives.rs",
        "#[allow(dead_code)]\nfn planted%d() -> i32 { %s }\n",
    ),
    "maven": Subject(
        "commons-cli 1.9.0",
        lambda: commons_cli() | {"pom.xml": pom("cli", compiler="3.13.0")},
        "mvn -B test-compile",
        *JAVA_FILES,
        JAVA,
    ),
    "gradle": Subject(
        "commons-cli 1.9.0",
        lambda: commons_cli() | GRADLE_BUILD,
        "gradle --console=plain classes testClasses",
        *JAVA_FILES,
        JAVA,
    ),
    "gradle-large": Subject(
        "commons-lang3 3.17.0",
        lambda: published_sources("org.apache.commons:commons-lang3:3.17.0") | GRADLE_BUILD,
        "gradle --console=plain classes testClasses",
        f"{LANG}/time/StopWatch.java",
        f"{LANG}/StringUtils.java",
        JAVA,
    ),
}


def measure(name, projects, rounds):
    """Our times and the native ones for each case, and the memory that stays in use."""
    subject, numbers = SUBJECTS[name], itertools.count(time.time_ns())
    # The native side runs no CI check, such as go-cmp's gofmt.
    files = subject.files() | {"lidar-harness.toml": "wait = 600\nci_checks = false\n"}
    ours, theirs = projects.plain(files), projects.plain(files)
    originals = {path: ours.read(path) for path in (subject.leaf, subject.hub)}
    # A Gradle daemon that serves this benchmark alone.
    environ = os.environ | {"GRADLE_OPTS": f"-Dorg.gradle.daemon.registry.base={projects.base}/gradle"}
    times = defaultdict(list)

    def native(command=subject.native):
        return subprocess.run(command.split(), cwd=theirs.root, env=environ, capture_output=True, text=True)

    def text(path, is_faulty, template=subject.function):
        function = template % (next(numbers), '"x"' if is_faulty else "1")
        head, brace, tail = originals[path].rpartition("}")
        return head + function + brace + tail if path.endswith(".java") else originals[path] + function

    def both(case, path, is_faulty, template=subject.function):
        edit = {path: text(path, is_faulty, template)}
        time.sleep(PAUSE)
        with timed(times["ours", case]):
            ours.write(edit)
            answer = agent.pgo()
        assert answer["converged"] != is_faulty and (path in str(answer["newErrors"])) == is_faulty, answer
        time.sleep(PAUSE)
        with timed(times["native", case]):
            theirs.write(edit)
            done = native()
        # go vet has findings of its own in go-cmp's tests.
        assert bool(done.returncode and os.path.basename(path) in done.stdout + done.stderr) == is_faulty, (
            done
        )

    def first_errors():
        time.sleep(PAUSE)
        with timed(times["ours", FIRST]):
            ours.write({subject.leaf: text(subject.leaf, True)})
            while not (errors := agent.pgo(waitSeconds=0)["newErrors"]):
                time.sleep(0.02)
        assert subject.leaf in errors[0] and not agent.pgo()["newErrors"], errors
        ours.write({subject.leaf: originals[subject.leaf]})
        assert agent.pgo()["converged"]

    try:
        with McpClient(ours) as agent:
            start_session(agent)
            native()
            both("warming up", subject.leaf, False)
            for _ in range(rounds):
                both("leaf, an error", subject.leaf, True)
                both("leaf, mended", subject.leaf, False)
                both("widely used file", subject.hub, False)
            if name.startswith("gradle"):
                for _ in range(rounds):
                    both("leaf, a new field", subject.leaf, False, JAVA_FIELD)
                for _ in range(rounds):
                    both("leaf, a new inner class", subject.leaf, False, JAVA_CLASS)
            for _ in range(rounds * (name == "maven")):
                first_errors()
            times["native", FIRST] = times["native", "leaf, an error"]
            return times, checkers_megabytes(ours)
    finally:
        if name.startswith("gradle"):
            native("gradle --stop")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help=f"of {', '.join(SUBJECTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="edits a case")
    arguments = parser.parse_args()
    print_head("Checker", "Package", "Edit", "Ours (ms)", "Native (ms)", "Ours / native", "Memory (MB)")
    for name in arguments.tools or SUBJECTS:
        with scratch_projects() as projects:
            times, memory = measure(name, projects, arguments.rounds)
        for case in [case for side, case in times if side == "ours"][1:]:
            ours, native = (statistics.median(times[side, case]) for side in ("ours", "native"))
            cells = (f"{ours * 1000:,.0f}", f"{native * 1000:,.0f}", f"{ours / native:.2f}", f"{memory:.0f}")
            print_row(name, SUBJECTS[name].package, case, *cells)


if __name__ == "__main__":
    main()
