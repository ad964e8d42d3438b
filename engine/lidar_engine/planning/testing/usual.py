"""The usual command of each package's test runner, for where the project names none."""

import configparser
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import belongs_to, inside
from lidar_engine.core.paths import relative_to, upward
from lidar_engine.ecosystems import go, node, python, rust
from lidar_engine.ecosystems.python import testing
from lidar_engine.planning.testing.commands import TestCommand, from_words
from lidar_engine.source.manifests import PYTHON_MANIFESTS
from lidar_engine.tools import gradle, maven

_PYTHON_TESTS = ("test*.py", "*_test.py")
_NODE_TESTS = "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
_JVM_TESTS = "*{Test,Tests,TestCase,Spec}.{java,kt,groovy,scala}", "Test*.{java,kt}"
# These say how tools work, and not what the tests use.
_TOOLS_VARIABLE = re.compile(
    r"(?:[\w!,{}-]+: *)?(?:PYTHON|COVERAGE|COV_|PIP_|UV_|PY_|LANG|LC_|FORCE_COLOR|#)"
)


def commands(project: Project) -> Iterator[TestCommand]:
    for find in (_python, _node, _go, _cargo, _jvm):
        yield from find(project)


def _python(project: Project) -> Iterator[TestCommand]:
    homes = _python_test_homes(project)
    for folder in homes:
        way = testing.choose(project, folder, list(python.environments(project, folder)))
        interpreter = f"{way.prefix}/bin/python" if way.prefix else "python3"
        if _tox_sets_variables(project, folder):
            yield _python_program(project, folder, "tox", ["-e", "py"])
        elif way.runner == "pytest":
            ignored = [f"--ignore={relative_to(nested, folder)}" for nested in inside(folder, homes)]
            yield _python_program(project, folder, "pytest", ignored)
        elif way.runner == "django":
            yield _command(project, folder, ["python", "manage.py", "test", "--noinput"], [interpreter])
        else:
            words = ["python", "-m", "unittest", "discover", "-s", way.start]
            yield _command(project, folder, words, [interpreter])


def _python_test_homes(project: Project) -> list[str]:
    """Returns the nearest package of each file with tests, or the project's top for a file in none."""
    packages = set(project.folders_with(*PYTHON_MANIFESTS, "manage.py"))
    homes = set()
    for path in project.find(*_PYTHON_TESTS):
        if _holds_tests(project.read(path) or ""):
            homes.add(next((above for above in upward(path) if above in packages), ""))
    return sorted(homes)


def _holds_tests(text: str) -> bool:
    return bool(re.search(r"def test|TestCase|doctest|load_tests", text))


def _tox_sets_variables(project: Project, folder: str) -> bool:
    """Whether only tox can run the tests, as its variables may point them at a scratch database."""
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(project.read(posixpath.join(folder, "tox.ini")) or "")
    except configparser.Error:
        return False
    given = "\n".join(settings.get("testenv", key, fallback="") for key in ("setenv", "set_env"))
    return any(not _TOOLS_VARIABLE.match(line) for line in given.split("\n") if line)


def _python_program(project: Project, folder: str, name: str, arguments: Sequence[str]) -> TestCommand:
    found = python.find_program(project, folder, name)
    problem = "" if found else f"{name} is not installed; {python.install_advice(project, folder, name)}"
    return _command(project, folder, [name, *arguments], [found or name], problem)


def _node(project: Project) -> Iterator[TestCommand]:
    for folder in node.NODE.packages(project):
        named = [name for name in ("vitest", "jest") if name in node.dependencies(project, folder)]
        if named and project.find_below(folder, _NODE_TESTS):
            found = node.find_bin(project, folder, named[0])
            problem = "" if found else f"{named[0]} is {node.not_installed(project, folder, named[0])}"
            yield _command(project, folder, named[:1], [found or named[0]], problem)


def _go(project: Project) -> Iterator[TestCommand]:
    modules = list(go.find_modules(project))
    for folder in modules:
        if any(belongs_to(path, folder, modules) for path in project.find_below(folder, "*_test.go")):
            advice = go.GO.install_advice(project, folder, "go")
            problem = "" if project.which("go") else f"go is not on PATH; {advice}"
            yield _command(project, folder, ["go", "test", "./..."], ["go"], problem)


def _cargo(project: Project) -> Iterator[TestCommand]:
    for folder in rust.workspaces(project):
        if _has_rust_tests(project, folder):
            problem = "" if project.which("cargo") else "cargo is not on PATH; install Rust"
            yield _command(project, folder, ["cargo", "test", "--workspace"], ["cargo"], problem)


def _has_rust_tests(project: Project, folder: str) -> bool:
    for path in project.find_below(folder, "*.rs"):
        if re.search(r"#\[(?:\w+::)*(?:rs)?test\b|//[/!] ```", project.read(path) or ""):
            return True
    return any("[[test]]" in (project.read(path) or "") for path in project.find_below(folder, "Cargo.toml"))


def _jvm(project: Project) -> Iterator[TestCommand]:
    calls = {
        maven.TOOL: ["mvn", "--batch-mode", "--fail-at-end", "test"],
        gradle.TOOL: ["gradle", "--console=plain", "--continue", "test"],
    }
    for tool, words in calls.items():
        for spec in tool.detect(project):
            if project.find_below(spec.folder, *_JVM_TESTS):
                # Less the goal that only compiles.
                yield _command(project, spec.folder, words, spec.argv[:-1], spec.problem)


def _command(
    project: Project, folder: str, words: Sequence[str], program: Sequence[str], problem: str = ""
) -> TestCommand:
    """Returns a usual command. `program` is what starts the first of the `words`."""
    return replace(from_words(project, folder, words), argv=(*program, *words[1:]), problem=problem)
