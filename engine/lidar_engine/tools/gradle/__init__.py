"""Gradle: compiles the main and test sources of every project, and runs no tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.ecosystems.jvm import builds
from lidar_engine.tools.gradle.checker import COMPILE_ALL, Gradle

PROGRAMS = ("gradle", "gradlew")

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_SCRIPTS = ("build.gradle", "build.gradle.kts")
_ENVIRONMENT = (
    "**/*.{gradle,gradle.kts,versions.toml}",
    "**/{gradle.properties,gradle.lockfile,lombok.config}",
)
_COMMENT = re.compile(r"^\s*//.*|/\*.*?\*/", re.MULTILINE)
_INCLUDED = re.compile(r"""\bincludeBuild\s*\(?\s*['"]([^'"$]+)['"]""")
_ELSEWHERE = re.compile(r"""['"](?:\$\{?\w+\}?/)?(\.\./[^'"$]+)['"]""")
_TASK = re.compile(r"(?:[\w.-]*:)*(?:classes|\w+Classes|compile\w*(?:Java|JavaWithJavac|Kotlin|KotlinJvm))")
# No -I, -D or -P: a script or a property can name code to run.
_FLAGS = Flags(
    switches="--offline",
    valued="-p --project-dir",
    dropped_switches="""-q --quiet -i --info -w --warn -s --stacktrace --continue --{,no-}daemon -t
        --continuous --{,no-}{parallel,build-cache,configuration-cache,scan,watch-fs} --rerun-tasks""",
    dropped_valued="--console --warning-mode --max-workers",
)
_MISSING = (
    "Gradle is not installed; install it (`sdk install gradle`, `brew install gradle`) or add `gradlew`"
)


def detect(project: Project) -> Iterator[Spec]:
    for folder in _top_builds(project):
        yield _spec(project, folder, (COMPILE_ALL,), "classes testClasses")


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    arguments = _FLAGS.sift(argv[1:])
    if arguments is None:
        return None
    tasks = [task for task in arguments.targets if task != "clean"]
    home = builds.joined(folder, next(iter(arguments.values("-p", "--project-dir")), "."))
    if not tasks or not all(map(_TASK.fullmatch, tasks)) or home is None:
        return None
    words = (*(["--offline"] if arguments.has("--offline") else []), *tasks)
    return [_spec(project, home, words, shlex.join(words))]


def _top_builds(project: Project) -> list[str]:
    """The folders in which a build begins that is no part of another."""
    settled = {posixpath.dirname(path) for path in project.find(*_SETTINGS)}
    scripted = {posixpath.dirname(path) for path in project.find(*_SCRIPTS)}
    found = settled | {folder for folder in scripted if settled.isdisjoint(project.upward(folder))}
    parts = {
        part for folder in found for part in _named_in_settings(project, folder, _INCLUDED) if part != folder
    }
    parts |= {posixpath.join(folder, "buildSrc") for folder in found}
    tops = sorted(folder for folder in found - parts if not builds.is_sample(folder, settled | scripted))
    return tops or sorted(found)[:1]


def _named_in_settings(project: Project, folder: str, pattern: re.Pattern[str]) -> list[str]:
    text = "\n".join(project.read(posixpath.join(folder, name)) or "" for name in _SETTINGS)
    named = (builds.joined(folder, path) for path in pattern.findall(_COMMENT.sub("", text)))
    return [path for path in named if path is not None]


def _spec(project: Project, folder: str, words: tuple[str, ...], typed: str) -> Spec:
    settled = (f for f in project.upward(folder) if any(project.has(posixpath.join(f, n)) for n in _SETTINGS))
    homes = [next(settled, folder)]
    for home in homes:  # grows by included builds, and by projects that lie beside this one
        named = (
            path for pattern in (_INCLUDED, _ELSEWHERE) for path in _named_in_settings(project, home, pattern)
        )
        homes += set(named).difference(homes)
    homes.sort()
    launcher = builds.find_wrapper(project, folder, "gradlew") or builds.find_installed(
        project, folder, "gradle"
    )
    wrappers = (globs.under(parent, "gradle/wrapper/*") for parent in project.upward(folder))
    inputs = Inputs(
        sources=builds.source_globs(homes),
        environment=(
            *(pattern for home in builds.outermost(homes) for pattern in globs.under(home, *_ENVIRONMENT)),
            *(pattern for patterns in wrappers for pattern in patterns),
        ),
        ignore=builds.foreign_globs(homes, _top_builds(project)),
        installed=(
            *launcher.program,
            *builds.in_home(project, "GRADLE_USER_HOME", ".gradle", "gradle.properties", "init.d"),
        ),
    )
    return Spec(
        name=checker_name("gradle", folder),
        tool="gradle",
        folder=folder,
        kind="types",
        label=f"{launcher.typed} {typed}",
        inputs=inputs,
        open=Gradle,
        argv=(*launcher.argv, *words),
        problem="" if launcher.argv else _MISSING,
        reason=f"found a Gradle build in {folder or 'the project'}",
        version_argv=(*launcher.argv, "--version") if launcher.argv else (),
    )
