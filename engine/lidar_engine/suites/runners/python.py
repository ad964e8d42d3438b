"""pytest, unittest and Django's runner."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import inside
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import python
from lidar_engine.ecosystems.python import testing
from lidar_engine.source.tree import holds_dependencies
from lidar_engine.suites.model import Suite
from lidar_engine.suites.runners.reporting import REPORTERS, ReportingRunner

_TEST_FILES = ("test*.py", "*_test.py")
# Python takes bytecode to be current if its source has the same size, and the same time to the second.
_MARGIN_NS = 2 * 10**9


class _PythonRunner(ReportingRunner):
    def variables(self) -> dict[str, str]:
        bytecode = self.job.cache / "bytecode"
        _drop_stale_bytecode(bytecode, self.job.root)
        search = dict(self.suite.env).get("PYTHONPATH", self.job.environ.get("PYTHONPATH", ""))
        return self.reporter_variables() | {
            "PYTHONPATH": os.pathsep.join(filter(None, (search, str(REPORTERS)))),
            "PYTHONPYCACHEPREFIX": str(bytecode),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self.job.cache / "hypothesis"),
            "COVERAGE_FILE": str(self.scratch / "coverage"),
        }


class Pytest(_PythonRunner):
    name = "pytest"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        # With a cache that is always empty, a `--lf` in its settings leaves nothing out.
        ours = ["-p", "lidar_harness_pytest", "-o", f"cache_dir={self.scratch / 'cache'}"]
        ours += ["--maxfail=0", "--continue-on-collection-errors", "--tb=short"]
        ours += [f"--ignore={self.job.root / folder}" for folder in self.suite.nested]
        return [*self.suite.argv, *ours, *self.wanted_files()], self.variables()


class Unittest(_PythonRunner):
    name = "unittest"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        interpreter, *words = self.suite.argv
        return [interpreter, str(REPORTERS / "lidar_harness_unittest.py"), *words], self.variables()


class Django(Unittest):
    name = "django"


def detect(project: Project) -> Iterator[Suite]:
    packages = set(project.folders_with(*python.MANIFESTS, "manage.py"))
    files = (path for path in project.find(*_TEST_FILES) if _holds_tests(project.read(path) or ""))
    homes = sorted({next((up for up in upward(path) if up in packages), "") for path in files})
    for folder in homes:
        way = testing.choose(project, folder, list(python.environments(project, folder)))
        words = {"django": ["manage.py", "test", "--noinput"], "unittest": ["-m", "unittest", "discover"]}
        if way.runner == "pytest":
            yield _pytest(project, folder, [], tuple(inside(folder, homes)))
        else:
            start = ["-s", way.start] * bool(way.start)
            yield _with_unittest(project, folder, [*words[way.runner], *start])


def from_command(project: Project, folder: str, words: Sequence[str]) -> Suite | None:
    """`words` name their program as `by_name` does."""
    program, *rest = words
    if program in ("pytest", "py.test"):
        return _pytest(project, folder, rest, ())
    if program == "unittest":
        return _with_unittest(project, folder, ["-m", *words])
    script = rest if re.fullmatch(r"python[\d.]*", program) else words
    if script[1:2] == ["test"] and posixpath.basename(script[0]) == "manage.py":
        return _with_unittest(project, folder, [*script, "--noinput", "--parallel=1"])
    return None


def _holds_tests(text: str) -> bool:
    return bool(re.search(r"def test|TestCase|doctest|load_tests", text))


def _pytest(project: Project, folder: str, words: Sequence[str], nested: tuple[str, ...]) -> Suite:
    program = python.find_program(project, folder, "pytest")
    if program is None:
        advice = python.install_advice(project, folder, "pytest")
        return Suite(Pytest, folder, problem=f"pytest is not installed; {advice}")
    prefix = os.path.dirname(os.path.dirname(program))
    sites = python.site_folders(project, prefix)
    # Its reports would be written in the project, and a share of lines is no test.
    has_coverage = any(project.exists(f"{site}/pytest_cov") for site in sites)
    is_covered = has_coverage and "--cov" in " ".join([testing.settings(project, folder), *words])
    argv = (program, *words, *["--no-cov"] * is_covered)
    return Suite(Pytest, folder, argv, _path_of(project, prefix), nested, tuple(sites))


def _with_unittest(project: Project, folder: str, words: Sequence[str]) -> Suite:
    prefix = next(python.environments(project, folder), "")
    interpreter = f"{prefix}/bin/python" if prefix else project.which("python3") or "python3"
    return Suite(
        Unittest if words[0] == "-m" else Django,
        folder,
        (interpreter, *words),
        _path_of(project, prefix),
        installed=tuple(
            python.site_folders(project, prefix or os.path.dirname(os.path.dirname(interpreter)))
        ),
    )


def _path_of(project: Project, prefix: str) -> tuple[tuple[str, str], ...]:
    """Tests start the project's other programs by name."""
    search = f"{prefix}/bin{os.pathsep}{project.environ.get('PATH', os.defpath)}"
    return (("PATH", search),) if prefix and project.exists(f"{prefix}/pyvenv.cfg") else ()


def _drop_stale_bytecode(bytecode: Path, root: Path) -> None:
    for folder, below, names in os.walk(f"{bytecode}{root}"):
        sources = Path(folder.removeprefix(str(bytecode)))
        below[:] = [name for name in below if not holds_dependencies(sources / name)]
        for name in names:
            with suppress(FileNotFoundError):
                changed = (sources / f"{name.partition('.')[0]}.py").stat().st_ctime_ns
                if changed > os.stat(f"{folder}/{name}").st_mtime_ns - _MARGIN_NS:
                    os.unlink(f"{folder}/{name}")
