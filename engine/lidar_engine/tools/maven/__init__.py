"""Maven: compiles the main and test sources of every module, and runs no tests."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.ecosystems.jvm import builds
from lidar_engine.tools.maven.checker import Maven
from lidar_engine.tools.maven.reactor import read_reactor

PROGRAMS = ("mvn", "mvnw")

_GOALS = ("compile", "test-compile")
# No -D: a property can name a program to run, or code to load.
_FLAGS = Flags(
    switches="-o --offline -am --also-make -amd --also-make-dependents -N --non-recursive -P?* -nsu",
    valued="-P --activate-profiles --projects -f --file",
    dropped_switches="""-B --batch-mode -q --quiet -e --errors -V --show-version -ntp --no-transfer-progress
        -f{ae,f,n} --fail-{at-end,fast,never} -U --update-snapshots -T?* -DskipTests
        -DskipITs -Dstyle.color""",
    dropped_valued="-T --threads -l --log-file --color",
)
_MISSING = "Maven is not installed; install it (`apt install maven`, `brew install maven`) or add `mvnw`"


def detect(project: Project) -> Iterator[Spec]:
    for pom in _top_poms(project):
        yield _spec(project, pom, ("test-compile",))


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    arguments = _FLAGS.sift(["--projects" if word == "-pl" else word for word in argv[1:]])
    if arguments is None:
        return None
    goals = [goal for goal in arguments.targets if goal != "clean"]
    named = next(iter(arguments.values("-f", "--file")), "pom.xml")
    pom = builds.joined(folder, named if named.endswith(".xml") else f"{named}/pom.xml")
    if not goals or not set(goals) <= set(_GOALS) or pom is None:
        return None
    options = tuple(option for option in arguments.options if option[0] not in ("-f", "--file"))
    return [_spec(project, pom, (*replace(arguments, options=options).flags, max(goals, key=_GOALS.index)))]


def _top_poms(project: Project) -> list[str]:
    """The POMs that are no module of another."""
    poms = project.find("pom.xml")
    folders = [posixpath.dirname(pom) for pom in poms]
    poms = [pom for pom in poms if not builds.is_sample(posixpath.dirname(pom), folders)]
    members = {module.pom for pom in poms for module in read_reactor(pom, project.read)[1:]}
    return [pom for pom in poms if pom not in members] or poms[:1]


def _spec(project: Project, pom: str, words: tuple[str, ...]) -> Spec:
    folder, name = posixpath.split(pom)
    words = words if name == "pom.xml" else (f"--file={name}", *words)
    modules = read_reactor(pom, project.read)
    homes = [folder, *(module.folder for module in modules)]
    others = [posixpath.dirname(other) for other in _top_poms(project)]
    launcher = _launcher(project, folder)
    around = [posixpath.join(parent, "pom.xml") for parent in project.upward(folder)]
    inputs = Inputs(
        sources=builds.source_globs(homes),
        environment=(
            *(globs.escape(path) for path in dict.fromkeys((pom, *around))),
            *(p for home in builds.outermost(homes) for p in globs.under(home, "**/{pom.xml,lombok.config}")),
            *(globs.escape(module.pom) for module in modules if not module.pom.endswith("pom.xml")),
            *(p for parent in project.upward(folder) for p in globs.under(parent, ".mvn/**")),
        ),
        ignore=builds.foreign_globs(homes, others),
        installed=(*launcher.program, *builds.in_home(project, "", ".m2", "settings.xml", "toolchains.xml")),
    )
    return Spec(
        name=checker_name("maven", folder),
        tool="maven",
        folder=folder,
        kind="types",
        label=shlex.join((launcher.typed, *words)),
        inputs=inputs,
        open=Maven,
        argv=(*launcher.argv, *words),
        options=(("pom", pom),),
        problem="" if launcher.argv else _MISSING,
        reason=f"found {pom}",
        version_argv=(*launcher.argv, "--batch-mode", "--version") if launcher.argv else (),
    )


def _launcher(project: Project, folder: str) -> builds.Launcher:
    installed = builds.find_installed(project, folder, "mvn")
    wrapper = builds.find_wrapper(project, folder, "mvnw")
    if wrapper is None:
        return installed
    # The older kind of wrapper downloads its jar into the project if it is not there.
    home = posixpath.join(posixpath.dirname(wrapper.argv[-1]), ".mvn/wrapper")
    needs_jar = "wrapperUrl" in (settings := project.read(f"{home}/maven-wrapper.properties") or "")
    would_write = (
        needs_jar and "only-script" not in settings and not project.exists(f"{home}/maven-wrapper.jar")
    )
    return installed if would_write and installed.argv else wrapper
