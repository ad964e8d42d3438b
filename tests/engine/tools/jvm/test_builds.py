"""Against the real Maven and Gradle. A JVM is slow to start, so each test tells a long story."""

import os
import re
import subprocess
import zipfile

import anyio
import pytest

from support.checking import places, unconfined, warm
from support.java import HOSTILE, QUICK_GRADLE, aggregator, commons_cli, edit_unnoticed, java, needs, pom
from support.projects import wait_until
from support.toolchains import require

pytestmark = [pytest.mark.anyio, pytest.mark.jvm]

LIB, OTHER = "lib/src/main/java/Lib.java", "lib/src/main/java/Other.java"
APP, APP_TEST = "app/src/main/java/App.java", "app/src/test/java/AppTest.java"
SIDE = "side é/src/main/java/Side.java"
SOURCES = {
    LIB: java("Lib", "public static int count = 123;"),
    OTHER: java("Other", "Object old = new Integer(1);"),
    APP: java("App", "int count = Lib.count;"),
    APP_TEST: java("AppTest", "\tint größe = new App().missing();"),
    SIDE: java("Side", "Object old = new Long(1);"),
}
BUILDS = {
    "maven": {
        "pom.xml": aggregator("lib", "app", "side é"),
        "lib/pom.xml": pom("lib"),
        "app/pom.xml": pom("app", needs("lib"), compiler="3.13.0"),
        "side é/pom.xml": pom("side"),
        ".mvn/maven.config": "-q -T2",
    },
    "gradle": {
        "settings.gradle": "include 'lib', 'app', 'side'\nproject(':side').projectDir = file('side é')\n",
        "build.gradle": "subprojects { apply plugin: 'java' }\n",
        "app/build.gradle": "dependencies { implementation project(':lib') }\n",
        "gradle.properties": "org.gradle.jvmargs=-Duser.language=ja -XX:TieredStopAtLevel=1\n"
        "org.gradle.console=rich\norg.gradle.logging.level=quiet\norg.gradle.parallel=true\n"
        "org.gradle.caching=true\norg.gradle.configuration-cache=true\n",
    },
}
PROGRAMS = {"maven": "mvn", "gradle": "gradle"}


def errors(run):
    assert run.outcome != "failed", run.message
    return [f"{d.file}:{d.line}" for d in run.diagnostics if d.severity == "error"]


def warned(run):
    return [d.file for d in run.diagnostics if d.severity == "warning"]


def litter(project):
    paths = project.git("status", "--porcelain", "--ignored", "-z").split("\0")
    return [path for path in paths if path.startswith(("??", "!!")) and not path.endswith("target/")]


@pytest.mark.parametrize("tool", BUILDS)
async def test_a_day_in_a_build_of_several_modules(projects, tool):
    require(PROGRAMS[tool])
    project = projects.plain(SOURCES | BUILDS[tool])
    async with warm(project, tool, environ=os.environ | HOSTILE) as checker:
        run = await checker.check()
        assert (run.outcome, errors(run), warned(run)) == ("complete", [f"{APP_TEST}:2"], [OTHER, SIDE])
        in_test, warning = run.diagnostics[:2]
        assert (in_test.column, in_test.message) == (25, "cannot find symbol; symbol: method missing()")
        assert warning.code == "removal"

        # The caller in another module breaks, by an edit that neither size nor time gives away.
        edit_unnoticed(project, LIB, "count", "total")
        run = await checker.check()
        assert (errors(run), warned(run)) == ([f"{APP}:2"], [OTHER, SIDE])
        assert (run.outcome, run.unreached) == ("partial", {APP_TEST})

        # A failed module hides those that depend on it, and no other. Nothing stops at 100 errors.
        project.write({LIB: java("Lib", *(f'int n{n} = "x";' for n in range(130)))})
        run = await checker.check()
        assert errors(run) == [f"{LIB}:{line}" for line in range(2, 132)]
        assert (run.unreached, warned(run)) == ({APP, APP_TEST}, [OTHER, SIDE])

        project.edit(OTHER, "(1)", "(1")
        run = await checker.check()
        assert [(d.file, d.is_first_stage) for d in run.diagnostics if d.severity == "error"] == [
            (OTHER, True)
        ]
        assert not run.covers(LIB) and run.covers(SIDE)

        project.write({LIB: None, OTHER: SOURCES[OTHER]})
        assert errors(await checker.check()) == [f"{APP}:2"]

        project.write({LIB: SOURCES[LIB], APP_TEST: java("AppTest", "int count = new App().count;")})
        run = await checker.check()
        assert (run.outcome, errors(run), warned(run)) == ("complete", [], [OTHER, SIDE])

        manifest = "app/pom.xml" if tool == "maven" else "app/build.gradle"
        edit_unnoticed(project, manifest, "dependencies", "dependenzies")
        run = await checker.check()
        assert run.outcome == "failed" and "dependenzies" in run.message
    assert litter(project) == []


@pytest.mark.parametrize("tool", BUILDS)
async def test_a_real_library_gives_the_errors_of_the_native_command(projects, tool):
    program = require(PROGRAMS[tool])
    build = {"pom.xml": pom("cli")} if tool == "maven" else {"build.gradle.kts": "plugins { java }\n"}
    project = projects.plain(commons_cli() | build | QUICK_GRADLE)
    package = "src/main/java/org/apache/commons/cli"
    project.edit(f"{package}/Option.java", "public String getLongOpt()", "public String getLongName()")
    project.edit(f"{package}/Util.java", "return str;", "return 5;")
    async with warm(project, tool) as checker:
        run = await checker.check()
    assert litter(project) == []

    words = ["-B", "test-compile"] if tool == "maven" else ["--no-daemon", "--console=plain", "testClasses"]
    native = subprocess.run([program, *words], cwd=project.root, capture_output=True, text=True)
    pattern = r"\[ERROR\] \S+/(src/\S+):\[(\d+)," if tool == "maven" else r"/(src/\S+):(\d+): error"
    expected = {f"{path}:{line}" for path, line in re.findall(pattern, native.stdout + native.stderr)}
    assert len(expected) > 10 and set(errors(run)) == expected


# Maven waits here, while the test makes the faulty source sound, as an undo would.
WAITING_MAVEN = """if mv "$ARMED" "$KEPT" 2> /dev/null; then while [ -e "$KEPT" ]; do sleep 0.02; done; fi
exec mvn "$@"
"""
# Once, Gradle sees the faulty source and javac a sound one, as with an undo and a redo during a run.
SWAPPING_GRADLE = """plugins { id 'java' }
def path = { name -> new File(System.getenv(name)) }
dependencies { implementation files(path('JAR')) }
compileJava.doFirst {
    path('KEPT').text = path('FAULTY').text
    if (path('ARMED').exists()) path('FAULTY').text = path('SOUND').text
}
compileJava.doLast { if (path('ARMED').delete()) path('FAULTY').text = path('KEPT').text }
"""
LOCAL_JAR = needs("lib").replace(
    "</version>", "</version><scope>system</scope><systemPath>${env.JAR}</systemPath>"
)


def jar_of(folder, member):
    """A jar with the class Lib."""
    folder.mkdir(exist_ok=True)
    (folder / "Lib.java").write_text(java("Lib", member))
    subprocess.run([require("javac"), "Lib.java"], cwd=folder, check=True)
    with zipfile.ZipFile(folder / "lib.jar", "w") as jar:
        jar.write(folder / "Lib.class", "Lib.class")
    return folder / "lib.jar"


ONLY, FAULTY, SOUND = (
    "src/main/java/App.java",
    java("App", "int n = Lib.total;"),
    java("App", "int n = Lib.count;"),
)


def swapping(projects, files):
    """A project whose one source does not compile against its jar, and the variables that its build reads."""
    project, outside = projects.plain(files | {ONLY: FAULTY}), projects.outside()
    paths = {name: outside / name for name in ("KEPT", "SOUND", "ARMED")}
    paths |= {"FAULTY": project.root / ONLY, "JAR": jar_of(outside / "lib", "public static int count;")}
    paths["SOUND"].write_text(SOUND)
    paths["ARMED"].touch()
    return project, os.environ | {name: str(path) for name, path in paths.items()}


async def follows_its_jar(checker, projects):
    jar_of(projects.outside() / "lib", "public static int total;")
    assert errors(await checker.check()) == []
    jar_of(projects.outside() / "lib", "public static long total;")
    assert errors(await checker.check()) == [f"{ONLY}:2"]


async def test_gradle_keeps_no_result_of_an_edit_during_a_run_or_of_a_jar_built_elsewhere(projects):
    require("gradle")
    project, environ = swapping(
        projects, {"build.gradle": SWAPPING_GRADLE} | QUICK_GRADLE | unconfined("gradle")
    )
    async with warm(project, "gradle", environ=environ) as checker:
        assert errors(await checker.run_once()) == []
        assert errors(await checker.check()) == [f"{ONLY}:2"]
        await follows_its_jar(checker, projects)


async def test_maven_sees_no_edit_during_a_run_and_follows_a_jar_built_elsewhere(projects):
    require("mvn")
    files = {"pom.xml": pom("t", LOCAL_JAR, compiler="3.13.0"), "mvnw": WAITING_MAVEN}
    project, environ = swapping(projects, files)

    def undo():
        wait_until((projects.outside() / "KEPT").exists)
        project.write({ONLY: SOUND})
        (projects.outside() / "KEPT").unlink()

    async with warm(project, "maven", environ=environ) as checker:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(anyio.to_thread.run_sync, undo)
            assert errors(await checker.run_once()) == [f"{ONLY}:2"]
        project.write({ONLY: FAULTY})
        await follows_its_jar(checker, projects)
    assert project.git("status", "--porcelain", "--ignored") == ""


async def test_a_gradle_build_that_generates_sources_in_the_tree_moves_to_a_mirror(projects):
    require("gradle")
    build = "plugins { id 'java' }\ncompileJava.doFirst { file('src/main/java/made.txt').text = '' }\n"
    project = projects.plain({"build.gradle": build, ONLY: FAULTY} | QUICK_GRADLE)
    async with warm(project, "gradle") as checker:
        assert errors(await checker.check()) == [f"{ONLY}:2"]
        project.write({ONLY: java("App")})
        assert errors(await checker.check()) == []
    assert project.git("status", "--porcelain", "--ignored") == f"M {ONLY}"


async def test_maven_repeats_warnings_after_the_users_own_build_and_obeys_werror(projects):
    source = "src/main/java/Old.java"
    project = projects.plain(
        {"pom.xml": pom("t", compiler="3.13.0"), source: java("Old", "Object o = new Long(1);")}
    )
    subprocess.run([require("mvn"), "-B", "-q", "compile"], cwd=project.root, check=True, capture_output=True)
    async with warm(project, "maven") as checker:
        assert warned(await checker.check()) == [source]
        project.edit(
            "pom.xml",
            "</properties>",
            "<maven.compiler.failOnWarning>true</maven.compiler.failOnWarning></properties>",
        )
        run = await checker.check()
        assert errors(run) == places(run) == [f"{source}:2"]
        project.edit("pom.xml", "source>17", "source>99")
        run = await checker.check()
        assert run.outcome == "failed" and "99" in run.message


async def test_gradle_checks_build_logic_and_included_builds_and_writes_in_neither(projects):
    require("gradle")
    logic, tool = "buildSrc/src/main/java/Logic.java", "tool/src/main/java/Tool.java"
    project = projects.plain(
        {
            "settings.gradle": "includeBuild 'tool'\n",
            "build.gradle": "plugins { id 'java' }\nlayout.buildDirectory = file('out')\n",
            "tool/settings.gradle": "",
            "tool/build.gradle": "plugins { id 'java' }\n",
            "src/main/java/App.java": java("App"),
            logic: java("Logic", "int n = 123;"),
            tool: java("Tool", 'int n = "x";'),
        }
        | QUICK_GRADLE
    )
    async with warm(project, "gradle") as checker:
        assert errors(await checker.check()) == [f"{tool}:2"]
        edit_unnoticed(project, logic, "123", '"x"')
        run = await checker.check()
        assert errors(run) == [f"{logic}:2"] and not run.covers(tool)
    assert litter(project) == []


async def test_gradle_compiles_only_the_edited_file_where_that_hides_nothing(projects):
    require("gradle")
    lib, old, user = (f"src/main/java/{name}.java" for name in ("Lib", "Old", "User"))
    test = "src/test/java/LibTest.java"
    files = {
        lib: java("Lib", "static int count() { return 1; }"),
        old: java("Old", "Object o = new Long(1);", "static void hidden() {}"),
        # Their class files show neither call, so Gradle's own incremental build would miss their errors.
        user: java("User", "void f() { if (false) Lib.count(); }"),
        test: java("LibTest", "void f() { if (false) Old.hidden(); }"),
    }
    project = projects.plain(files | {"build.gradle": "plugins { id 'java' }\n"} | QUICK_GRADLE)
    async with warm(project, "gradle") as checker:

        async def after(path, before, now):
            project.edit(path, before, now)
            run = await checker.check()
            assert warned(run) == [old]
            return errors(run)

        await checker.check()
        [compiled] = checker.runner.cache.glob("builds/*/classes/java/main/Old.class")
        written = compiled.stat().st_mtime_ns
        assert await after(lib, "return 1", 'return "x"') == [f"{lib}:2"]
        assert await after(lib, 'return "x"', "return 1") == []
        assert await after(lib, "static", "void more() {} static") == []
        assert await after(lib, "void more", "public int size = 1; void more") == []
        project.write({"src/main/java/Fresh.java": java("Fresh")})
        assert errors(await checker.check()) == []
        assert (checker.last.outcome, compiled.stat().st_mtime_ns) == ("complete", written)

        edit_unnoticed(project, lib, "return 1", "return x")
        assert errors(await checker.check()) == [f"{lib}:2"]
        assert await after(lib, "return x", "return 2") == []
        assert await after(old, "hidden", "gone") == [f"{test}:2"]
        assert await after(lib, "count", "total") == [f"{user}:2"]
        assert await after(lib, "total", "count") == [f"{test}:2"]
        assert await after(old, "gone", "hidden") == []
        # It hides java.lang's, and no class file tells who meant that one.
        project.write({"src/main/java/Long.java": java("Long")})
        assert errors(await checker.check()) == [f"{old}:2"]
