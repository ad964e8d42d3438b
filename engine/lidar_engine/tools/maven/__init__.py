"""Maven: compiles the main and test sources of every module, and runs no tests."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.access import Access
from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.core import globs
from lidar_engine.core.paths import joined, upward
from lidar_engine.ecosystems import jvm
from lidar_engine.ecosystems.jvm import choice, javac, stores
from lidar_engine.ecosystems.jvm.wrappers import maven_distribution, mvnw_lacks_jar
from lidar_engine.tools.maven.checker import MavenOptions, MirroredMaven
from lidar_engine.tools.maven.reactor import parent_pom, read_reactor

_GOALS = ("compile", "test-compile")


class Maven(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        for pom in _top_poms(project):
            if choice.left_out(project, folder := posixpath.dirname(pom)) != self.name:
                spec = self._spec(project, pom, ("test-compile",))
                yield spec.with_reason(spec.origin.reason + choice.why_chosen(project, folder, self.name))

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec | None:
        goals = [goal for goal in arguments.targets if goal != "clean"]
        named = next(iter(arguments.values("-f", "--file")), "pom.xml")
        pom = joined(folder, named if named.endswith(".xml") else f"{named}/pom.xml")
        if not goals or not set(goals) <= set(_GOALS) or pom is None:
            return None
        return self._spec(
            project, pom, (*arguments.without("-f", "--file").flags, max(goals, key=_GOALS.index))
        )

    def _spec(self, project: Project, pom: str, words: tuple[str, ...]) -> Spec:
        folder, name = posixpath.split(pom)
        words = words if name == "pom.xml" else (f"--file={name}", *words)
        modules, launcher = read_reactor(pom, project.read), _launcher(project, folder)
        homes = [folder, *(module.folder for module in modules)]
        others = [posixpath.dirname(other) for other in _top_poms(project)]
        poms = [pom, *(module.pom for module in modules if not module.pom.endswith("pom.xml"))]
        inputs = jvm.build_inputs(homes, others, "**/{pom.xml,lombok.config}") + Inputs(
            environment=(*map(globs.escape, poms), *globs.under_each(upward(folder), "pom.xml", ".mvn/**")),
            installed=jvm.in_home(project, "", ".m2", "settings.xml", "toolchains.xml", "../.mavenrc")
            + tuple(_parents_outside(project, pom, folder)),
        )
        above = (posixpath.join(up, n) for up in upward(folder) for n in ("pom.xml", ".mvn/maven.config"))
        scripts = [*(module.pom for module in modules), *above, *inputs.installed]
        return replace(
            jvm.build_spec(self, project, folder, launcher, words, inputs, scripts, "--batch-mode"),
            options=MavenOptions(pom),
        ).with_reason(f"found {pom}")


@once_per_plan
def _top_poms(project: Project) -> list[str]:
    """The POMs that are no module of another."""
    poms = project.find("pom.xml")
    folders = {posixpath.dirname(pom) for pom in poms}
    poms = [pom for pom in poms if not jvm.is_sample(posixpath.dirname(pom), folders)]
    members = {module.pom for pom in poms for module in read_reactor(pom, project.read)[1:]}
    return [pom for pom in poms if pom not in members] or poms[:1]


def _parents_outside(project: Project, pom: str, folder: str) -> Iterator[str]:
    """The POMs above this one that are no input already: beside its folder, or outside the project."""
    seen = {project.absolute(pom)}
    while (parent := parent_pom(project.absolute(pom), project.read(pom) or "")) and parent not in seen:
        seen.add(pom := parent)
        if project.locate(parent) not in [posixpath.join(up, "pom.xml") for up in upward(folder)]:
            yield parent


def _launcher(project: Project, folder: str) -> jvm.Launcher:
    installed = jvm.find_installed(project, folder, "mvn")
    (home,) = jvm.in_home(project, "MAVEN_USER_HOME", ".m2", "")
    wrapper = jvm.find_wrapper(project, folder, "mvnw", lambda path: maven_distribution(project, path, home))
    if wrapper is None or (installed.argv and mvnw_lacks_jar(project, wrapper.argv[-1])):
        return installed
    return wrapper


TOOL = Maven(
    name="maven",
    aliases=("mvn", "mvnw"),
    ecosystem=jvm.JVM,
    # No -D: a property can name a program to run, or code to load.
    flags=Flags(
        switches="-o --offline -am --also-make -amd --also-make-dependents -N --non-recursive -P?* -nsu",
        valued="-P --activate-profiles --projects -f --file",
        dropped_switches="""-B --batch-mode -q --quiet -e --errors -V --show-version -ntp
            --no-transfer-progress -f{ae,f,n} --fail-{at-end,fast,never} -U --update-snapshots -T?*
            -DskipTests -DskipITs -Dstyle.color""",
        dropped_valued="-T --threads -l --log-file --color",
        respell=("^-pl$", "--projects"),
    ),
    variables="MAVEN_* MVNW_* M2_HOME",
    access=Access(writes=True, stores=stores.of_maven, has_network=True),
    checker=MirroredMaven,
    strictness=javac.strictness(r"pom\.xml"),
)
