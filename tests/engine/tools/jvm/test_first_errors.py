"""The resident javac, beside the real Maven."""

import os
from contextlib import asynccontextmanager

import anyio
import pytest

from lidar_engine.checking.checker import Job
from lidar_engine.tools.maven.javac_options import JavacOptions
from support.checking import places, warm
from support.java import HOSTILE, java, pom
from support.projects import is_alive
from support.toolchains import require

pytestmark = [pytest.mark.anyio, pytest.mark.jvm]

LIB, APP, TEST = "src/main/java/Lib.java", "src/main/java/App.java", "src/test/java/AppTest.java"
# Holds Maven back, so that the first errors do not depend on which of the two is quicker.
WAITING_MAVEN = 'while [ -e "$HOLD" ]; do sleep 0.05; done\nexec mvn "$@"\n'
FILES = {
    "a é/pom.xml": pom("t", compiler="3.13.0"),
    "a é/mvnw": WAITING_MAVEN,
    f"a é/{LIB}": java("Lib", "static int count;") + "class Beside {}\n",
    f"a é/{APP}": java("App", "Beside größe; int n = Lib.count;"),
    f"a é/{TEST}": java("AppTest"),
}


# A package-info.java first, then all else for Java 8, and last a class for Java 11 that needs those.
EXECUTIONS = """<executions>
<execution><id>default-compile</id>
<configuration><includes><include>**/package-info.java</include></includes></configuration></execution>
<execution><id>base</id><goals><goal>compile</goal></goals><configuration><release>8</release>
<excludes><exclude>**/package-info.java</exclude><exclude>Unused.java</exclude></excludes>
</configuration></execution>
<execution><id>overlay</id><goals><goal>compile</goal></goals><configuration><release>11</release>
<compileSourceRoots><root>${project.basedir}/src/main/java11</root></compileSourceRoots>
<multiReleaseOutput>true</multiReleaseOutput></configuration></execution>
</executions>"""


@asynccontextmanager
async def held_back(project, hold):
    """Gives a checker, and a check that gives the places of the first errors, which must be Maven's."""
    require("mvn")
    async with warm(project, "maven:a é", environ=os.environ | HOSTILE | {"HOLD": str(hold)}) as checker:

        async def first_errors():
            hold.touch()
            checker.early.clear()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(checker.check)
                with anyio.fail_after(120):
                    while not checker.early:
                        await anyio.sleep(0.02)
                hold.unlink()
            first = checker.early[-1]
            assert first.outcome == "partial" and first.diagnostics == checker.last.diagnostics
            return [place.removeprefix("a é/") for place in places(first)]

        yield checker, first_errors


async def test_the_first_errors_are_mavens_own(projects, tmp_path):
    project = projects.plain(FILES)
    async with held_back(project, tmp_path / "hold") as (checker, first_errors):
        assert places(await checker.check()) == []
        (worker,) = checker.runner.resident_pids()
        project.write({f"a é/{TEST}": java("AppTest", "\tString größe = new App().n;")})
        assert await first_errors() == [f"{TEST}:2"]
        project.edit(f"a é/{LIB}", "count", "total")
        assert await first_errors() == [f"{APP}:2"]
        project.write({"a é/src/main/java/New.java": java("New", "int n = ;")})
        assert await first_errors() == ["src/main/java/New.java:2"]
        assert checker.runner.resident_pids() == [worker]
    assert not is_alive(worker)


@pytest.mark.parametrize("incremental", ["true", "false"])
async def test_of_several_compilations_the_main_one_is_repeated(projects, tmp_path, incremental):
    mode = f"<useIncrementalCompilation>{incremental}</useIncrementalCompilation>"
    settings = f"<configuration>{mode}</configuration>{EXECUTIONS}</plugin>"
    more = {
        "a é/pom.xml": FILES["a é/pom.xml"].replace("</plugin>", settings),
        "a é/src/main/java/p/package-info.java": "@Deprecated package p;\n",
        "a é/src/main/java/Unused.java": java("Unused", "int n = ;"),
        **{f"a é/src/main/java11/{name}.java": java(name, "Lib lib;") for name in "ABC"},
    }
    project = projects.plain(FILES | more)
    async with held_back(project, tmp_path / "hold") as (checker, first_errors):
        assert (await checker.check()).outcome == "complete"
        project.edit(f"a é/{LIB}", "count", "total")
        assert await first_errors() == [f"{APP}:2"]
        project.write({f"a é/{APP}": java("App", 'boolean isNew = "".isBlank();')})
        assert await first_errors() == [f"{APP}:2"]


async def test_one_check_starts_no_javac_and_has_the_stack_for_a_long_expression(projects):
    require("mvn")
    chain = "String text(String s) { return s" + ".trim()" * 1500 + "; }"
    project = projects.plain({"pom.xml": pom("t"), APP: java("App", chain)})
    async with warm(project, "maven") as checker:
        run = await checker.runner.run(Job({APP: ""}, None, True, os.environ))
        assert (run.outcome, run.checked, checker.runner.resident_pids()) == ("complete", {APP}, [])


def test_it_neither_reads_nor_writes_what_maven_is_about_to_write():
    options = JavacOptions.read(
        "-d /a b/out -classpath /a b/out:/l.jar: -sourcepath /a b/src:/gen: /a b/src/A.java /a b/src/B.java "
        "-s /gen -g --release 17 -Ak=a b -Xplugin:ErrorProne -Xep:Name:OFF"
    )
    assert options.sources == {"/a b/src/A.java", "/a b/src/B.java"}
    assert list(options.writing_in("/own")) == [
        *("-d", "/own", "-classpath", "/own:/l.jar", "-sourcepath", "/a b/src", "-s", "/own"),
        *("-g", "--release", "17", "-Ak=a b"),
    ]
