"""Maven and Gradle. Both report in JUnit XML, once they have ended."""

import json
import os
import posixpath
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import is_within
from lidar_engine.core.text import one_line
from lidar_engine.suites.model import Job, Suite
from lidar_engine.suites.runners.junit import JUnitRunner
from lidar_engine.suites.runners.reporting import REPORTERS
from lidar_engine.tools import gradle, maven
from lidar_engine.tools.maven.checker import SKIPPED_PLUGINS

_TEST_FILES = "*{Test,Tests,TestCase,Spec}.{java,kt,groovy,scala}", "Test*.{java,kt}"
_COMPLAINT = re.compile(
    r"\[ERROR\] (?!COMPILATION|Tests run|Failures|Errors)\S.*|.*: error: .*|^e: .*|^> (?!Task).*"
)


class _Build(JUnitRunner):
    def __init__(self, suite: Suite, job: Job) -> None:
        super().__init__(suite, job)
        self._complaint = ""
        # When the last build began and ended. One that did not succeed leaves none.
        self._span = job.cache / "last-build.json"

    def may_miss_an_edit(self) -> bool:
        """Both tools go by a file's time, so they miss a write that leaves an old one, as `cp -p` does."""
        try:
            began, ended = json.loads(self._span.read_text())
        except (OSError, ValueError):
            return True
        self._span.unlink()
        for path in self.job.files:
            with suppress(OSError):
                status = os.stat(f"{self.job.root}/{path}")
                if status.st_ctime_ns >= began and status.st_mtime_ns <= ended:
                    return True
        return False

    def read_line(self, line: str) -> None:
        self._complaint = self._complaint or (line if _COMPLAINT.fullmatch(line[:2000]) else "")

    def judge_status(self, status: int, ending: str) -> None:
        """It is told to pass over failed tests, so any other status is the build's own failure."""
        if not status:
            self._span.write_text(json.dumps([self.began, time.time_ns()]))
        else:
            cause = one_line(self._complaint.replace(f"{self.job.root}/", ""), 240)
            self.run.gap = f"the build failed ({cause or ending})"

    def wanted_classes(self) -> list[str]:
        """Whole classes, since a report may give a test under a name that is not its method's."""
        names = {failure.id.partition("#")[0].partition("$")[0] for failure in self.job.only}
        return sorted(names) if all(re.fullmatch(r"[\w.]+", name) for name in names) else []


class Maven(_Build):
    """Surefire's reports go to `target/`, and no flag moves them."""

    name = "maven"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        ours = ["--batch-mode", "--fail-at-end", "-Dmaven.test.failure.ignore=true", *SKIPPED_PLUGINS]
        if self.may_miss_an_edit():
            ours.append("-Dmaven.resources.overwrite=true")
            # Without its list of the last sources, the compiler plugin compiles all of them.
            for target in self._targets():
                shutil.rmtree(target / "maven-status", ignore_errors=True)
        if classes := self.wanted_classes():
            ours += [f"-Dtest={','.join(f'{name}*' for name in classes)}", "-DfailIfNoTests=false"]
            ours += ["-Dsurefire.failIfNoSpecifiedTests=false"]
        return [*self.suite.argv, *ours, "test"], {}

    def read_line(self, line: str) -> None:
        super().read_line(line)
        # With failures ignored, so is this.
        if "The forked VM terminated without properly saying goodbye" in line:
            self.run.gap = "the tests' JVM ended before they had all run"

    def finish(self, status: int, ending: str) -> None:
        folders = (target / "surefire-reports" for target in self._targets())
        reports = self.fresh(path for folder in folders for path in folder.glob("TEST-*.xml"))
        self.read_reports(path.read_bytes() for path in reports)
        self.judge_status(status, ending)

    def _targets(self) -> list[Path]:
        poms = (p for p in self.job.files if p.endswith("pom.xml") and is_within(p, self.suite.folder))
        return [self.job.root / posixpath.dirname(pom) / "target" for pom in poms]


class Gradle(_Build):
    name = "gradle"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        cache, order = self.job.cache, self.scratch / "order.json"
        if self.may_miss_an_edit():
            shutil.rmtree(cache / "project", ignore_errors=True)
        only = [f"{name}*" for name in self.wanted_classes()]
        order.write_text(
            json.dumps({"builds": str(cache / "builds"), "reports": str(self.scratch), "only": only})
        )
        ours = ["--console=plain", "--continue", "--no-daemon", "--no-build-cache", "--no-scan"]
        ours += [f"--init-script={REPORTERS / 'tests.gradle'}", f"--project-cache-dir={cache / 'project'}"]
        ours += ["-Dorg.gradle.configuration-cache=false", "-Dorg.gradle.problems.report=false"]
        ours += ["-Pkotlin.compiler.execution.strategy=in-process"]
        ours += [f"-Pkotlin.project.persistent.dir={cache / 'kotlin'}"]
        return [*self.suite.argv, *ours, "test"], {"LIDAR_HARNESS_TEST_ORDER": str(order)}

    def finish(self, status: int, ending: str) -> None:
        self.read_reports(path.read_bytes() for path in sorted(self.scratch.glob("*/TEST-*.xml")))
        self.judge_status(status, ending)


def detect(project: Project) -> Iterator[Suite]:
    for tool, runner in ((maven.TOOL, Maven), (gradle.TOOL, Gradle)):
        for spec in tool.detect(project):
            if project.find_below(spec.folder, *_TEST_FILES):
                # Less the goal that only compiles.
                yield Suite(runner, spec.folder, spec.argv[:-1], problem=spec.problem)
