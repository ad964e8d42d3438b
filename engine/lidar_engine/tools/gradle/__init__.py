"""Gradle: compiles the main and test sources of every project, and runs no tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.access import Access
from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.core import globs
from lidar_engine.core.graphs import reachable
from lidar_engine.core.paths import joined, upward
from lidar_engine.ecosystems import jvm
from lidar_engine.ecosystems.jvm import choice, javac, stores
from lidar_engine.ecosystems.jvm.wrappers import gradle_distribution
from lidar_engine.tools.gradle.checker import COMPILE_ALL, GradleChecker

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_SCRIPTS = ("build.gradle", "build.gradle.kts")
_ENVIRONMENT = (
    "**/*.{gradle,gradle.kts,versions.toml}",
    "**/{gradle.properties,gradle.lockfile,lombok.config}",
)
_COMMENT = re.compile(r"^[ \t]*//.*|/\*(?:(?!/\*).)*?\*/", re.MULTILINE)
_INCLUDED = re.compile(r"""\bincludeBuild\s*+\(?\s*+['"]([^'"$]+)['"]""")
_ELSEWHERE = re.compile(r"""['"](?:\$\{?\w+\}?/)?(\.\./[^'"$]+)['"]""")
_TASK = re.compile(r"(?:[\w.-]*:)*(?:classes|\w+Classes|compile\w*(?:Java|JavaWithJavac|Kotlin|KotlinJvm))")


class Gradle(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        for folder in _top_builds(project):
            if choice.left_out(project, folder) != self.name:
                spec = self._spec(project, folder, (COMPILE_ALL,), "classes testClasses")
                yield spec.with_reason(spec.origin.reason + choice.why_chosen(project, folder, self.name))

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec | None:
        tasks = [task for task in arguments.targets if task != "clean"]
        home = joined(folder, next(iter(arguments.values("-p", "--project-dir")), "."))
        if not tasks or not all(map(_TASK.fullmatch, tasks)) or home is None:
            return None
        words = (*(["--offline"] if arguments.has("--offline") else []), *tasks)
        return self._spec(project, home, words, shlex.join(words))

    def _spec(self, project: Project, folder: str, words: tuple[str, ...], typed: str) -> Spec:
        top = project.nearest(folder, *_SETTINGS)
        # With included builds, and projects that lie beside this one.
        homes = reachable(
            [folder if top is None else top],
            lambda home: _named_in_settings(project, home, _INCLUDED, _ELSEWHERE),
        )
        launcher = _launcher(project, folder)
        inputs = jvm.build_inputs(homes, _top_builds(project), *_ENVIRONMENT) + Inputs(
            environment=globs.under_each(upward(folder), "gradle/wrapper/*"),
            installed=jvm.in_home(
                project,
                "GRADLE_USER_HOME",
                ".gradle",
                "gradle.properties",
                "init.d",
                "init.gradle",
                "init.gradle.kts",
            ),
        )
        scripts = (path for home in homes for path in project.find_below(home, "*.gradle", "*.gradle.kts"))
        spec = jvm.build_spec(self, project, folder, launcher, words, inputs, scripts)
        reason = f"found a Gradle build in {folder or 'the project'}"
        return replace(spec, label=f"{launcher.typed} {typed}").with_reason(reason)


@once_per_plan
def _top_builds(project: Project) -> list[str]:
    """The folders in which a build begins that is no part of another."""
    settled = set(project.folders_with(*_SETTINGS))
    scripted = set(project.folders_with(*_SCRIPTS))
    found = settled | {folder for folder in scripted if settled.isdisjoint(upward(folder))}
    parts = {
        part for folder in found for part in _named_in_settings(project, folder, _INCLUDED) if part != folder
    }
    parts |= {posixpath.join(folder, "buildSrc") for folder in found}
    tops = sorted(folder for folder in found - parts if not jvm.is_sample(folder, settled | scripted))
    return tops or sorted(found)[:1]


def _launcher(project: Project, folder: str) -> jvm.Launcher:
    (home,) = jvm.in_home(project, "GRADLE_USER_HOME", ".gradle", "")
    wrapper = jvm.find_wrapper(
        project, folder, "gradlew", lambda path: gradle_distribution(project, path, home)
    )
    return wrapper or jvm.find_installed(project, folder, "gradle")


def _named_in_settings(project: Project, folder: str, *patterns: re.Pattern[str]) -> list[str]:
    text = "\n".join(project.read(posixpath.join(folder, name)) or "" for name in _SETTINGS)
    named = (joined(folder, path) for pattern in patterns for path in pattern.findall(_COMMENT.sub("", text)))
    return [path for path in named if path is not None]


TOOL = Gradle(
    name="gradle",
    aliases=("gradle", "gradlew"),
    ecosystem=jvm.JVM,
    # No -I, -D or -P: a script or a property can name code to run.
    flags=Flags(
        switches="--offline",
        valued="-p --project-dir",
        dropped_switches="""-q --quiet -i --info -w --warn -s --stacktrace --continue --{,no-}daemon -t
            --continuous --{,no-}{parallel,build-cache,configuration-cache,scan,watch-fs} --rerun-tasks""",
        dropped_valued="--console --warning-mode --max-workers",
    ),
    variables="GRADLE_* ORG_GRADLE_PROJECT_* JAVA_OPTS ANDROID_{HOME,SDK_ROOT}",
    # Its client reaches its daemon through the network too.
    access=Access(builds=True, stores=stores.of_gradle, has_network=True),
    checker=GradleChecker,
    strictness=javac.strictness(r"build\.gradle(\.kts)?"),
)
