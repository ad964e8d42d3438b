"""Maven and Gradle. Both report in JUnit XML, once they have ended."""

import json
import posixpath
import re
from collections.abc import Iterator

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

    def read_line(self, line: str) -> None:
        self._complaint = self._complaint or (line if _COMPLAINT.fullmatch(line[:2000]) else "")

    def judge_status(self, status: int, ending: str) -> None:
        """It is told to pass over failed tests, so any other status is the build's own failure."""
        if status:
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
        poms = (p for p in self.job.files if p.endswith("pom.xml") and is_within(p, self.suite.folder))
        folders = (self.job.root / posixpath.dirname(pom) / "target/surefire-reports" for pom in poms)
        reports = self.fresh(path for folder in folders for path in folder.glob("TEST-*.xml"))
        self.read_reports(path.read_bytes() for path in reports)
        self.judge_status(status, ending)


class Gradle(_Build):
    name = "gradle"

    def prepare(self) -> tuple[list[str], dict[str, str]]:
        cache, order = self.job.cache, self.scratch / "order.json"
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
