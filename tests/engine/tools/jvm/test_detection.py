import os

import pytest

from lidar_engine.checking.project import Project
from lidar_engine.config import load_config
from lidar_engine.source.tree import list_files
from lidar_engine.tools import gradle, maven
from support.checking import plan_of
from support.java import aggregator, pom


def view(folder, environ=os.environ):
    return Project(folder.root, set(list_files(str(folder.root))), load_config(folder.root), environ)


def test_one_checker_for_each_build(projects):
    project = projects.plain(
        {
            "pom.xml": aggregator("core")[:-20],  # half written
            "core/pom.xml": pom("core"),
            "core/src/it/sample/pom.xml": pom("sample"),
            "example/pom.xml": pom("example"),
            "app/settings.gradle.kts": 'includeBuild("../logic")\n// includeBuild("../solo")\n',
            "app/ui/build.gradle.kts": "",
            "app/buildSrc/settings.gradle": "",
            "logic/settings.gradle": "",
            "solo/build.gradle": "",
        }
    )
    specs = {spec.name: spec for spec in plan_of(project).specs}
    assert sorted(specs) == ["gradle:app", "gradle:solo", "maven", "maven:example"]
    assert specs["maven"].inputs.select(["core/A.java", "example/A.java", "core/notes.md"]) == ["core/A.java"]
    assert specs["gradle:app"].inputs.select(["logic/A.kt", "solo/A.kt"]) == ["logic/A.kt"]
    assert specs["gradle:app"].inputs.is_environment("app/gradle/libs.versions.toml")


@pytest.mark.parametrize(
    ("tool", "manifest", "wrapper"), [(maven, "pom.xml", "mvnw"), (gradle, "build.gradle", "gradlew")]
)
def test_the_wrapper_comes_first_and_a_missing_tool_is_named(projects, tool, manifest, wrapper):
    project = projects.plain({manifest: ""})
    (missing,) = tool.TOOL.detect(view(project, {"PATH": ""}))
    assert "not installed" in missing.problem and "brew install" in missing.problem

    project.write({wrapper: "#!/bin/sh\n"})
    (spec,) = tool.TOOL.detect(view(project))
    assert spec.argv[:2] == ("/bin/sh", str(project.root / wrapper)) and spec.label.startswith(
        f"./{wrapper} "
    )
    (project.root / wrapper).chmod(0o755)
    (spec,) = tool.TOOL.detect(view(project))
    assert spec.argv[0] == str(project.root / wrapper)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("mvn -B -q clean compile -DskipTests", "compile"),
        ("mvn -Pfast -pl core -am test-compile", "-Pfast --projects=core -am test-compile"),
        ("mvn -f sub/other.xml compile", "--file=other.xml compile"),
        ("gradle clean :app:compileJava --offline --no-daemon", "--offline :app:compileJava"),
        ("gradle -p sub testClasses", "testClasses"),
        *(
            (f"mvn {words}", None)
            for words in ("", "clean", "test", "compile deploy", "exec:exec", "-f ../x compile")
        ),
        ("mvn compile -Dmaven.compiler.executable=/bin/true", None),
        ("mvn compile -s settings.xml", None),
        *(
            (f"gradle {words}", None)
            for words in ("", "build", "check", "classes publish", "--stop", "-p / classes")
        ),
        ("gradle classes -I other.gradle", None),
    ],
)
def test_only_commands_that_compile_are_checks(projects, command, words):
    argv = command.split()
    project = projects.plain({"mvnw": "", "gradlew": ""}, git=False)
    specs = (maven if argv[0] == "mvn" else gradle).TOOL.from_command(view(project), "", argv)
    assert (specs and " ".join(specs[0].argv[2:])) == words


BOTH = {"pom.xml": pom("t"), "mvnw": "", "build.gradle": "", "gradlew": ""}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({}, ["maven"]),
        ({"mvnw": None}, ["gradle"]),
        ({"pom.xml": aggregator()}, ["gradle"]),
        ({"ui/build.gradle": "", "settings.gradle": ""}, ["gradle"]),
        (
            {
                "ui/build.gradle": "",
                "settings.gradle": "",
                "pom.xml": aggregator("core"),
                "core/pom.xml": pom("core"),
            },
            ["gradle", "maven"],
        ),
        ({"lidar-harness.toml": "[checkers.maven]\nenabled = false\n"}, ["gradle"]),
        ({"lidar-harness.toml": "[checkers.gradle]\nenabled = false\n"}, ["maven"]),
        ({"lidar-harness.toml": "[checkers.gradle]\ntimeout = 60\n"}, ["gradle"]),
    ],
)
def test_where_both_describe_one_build_one_runs(projects, files, names):
    project = projects.plain({name: text for name, text in (BOTH | files).items() if text is not None})
    assert sorted(spec.name for spec in plan_of(project, environ={"PATH": ""}).specs) == names


GRADLE_URL = "https\\://example.test/gradle-8.5-bin.zip"
MAVEN_URL = "https://example.test/apache-maven-3.9.9-bin.zip"


@pytest.mark.parametrize(
    ("tool", "files", "name", "unpacked"),
    [
        (
            gradle,
            {
                "build.gradle": "",
                "gradlew": "",
                "gradle/wrapper/gradle-wrapper.properties": f"distributionUrl={GRADLE_URL}\r\n",
            },
            "gradle-8.5",
            ".gradle/wrapper/dists/gradle-8.5-bin/ecovh4rgqz2149rt3pql58ap0/gradle-8.5-bin.zip.ok",
        ),
        (
            maven,
            {
                "pom.xml": "",
                "mvnw": "",
                ".mvn/wrapper/maven-wrapper.properties": f"distributionUrl={MAVEN_URL}\n",
            },
            "apache-maven-3.9.9",
            ".m2/wrapper/dists/apache-maven-3.9.9/12bc151f/bin/mvn",
        ),
    ],
)
def test_a_wrapper_is_not_asked_for_its_version_and_says_what_it_would_download(
    projects, tool, files, name, unpacked
):
    project, home = projects.plain(files), projects.plain({}, git=False)
    (spec,) = tool.TOOL.detect(view(project, {"HOME": str(home.root)}))
    assert (spec.version.argv, spec.version.would_download) == ((), name) and name in spec.version.named
    home.write({unpacked: ""})
    (spec,) = tool.TOOL.detect(view(project, {"HOME": str(home.root)}))
    assert not spec.version.would_download


def test_a_parent_pom_outside_the_build_is_an_input(projects):
    child = pom("t", "<parent><relativePath>../parent</relativePath></parent>")
    project = projects.plain({"app/pom.xml": child, "parent/pom.xml": aggregator()})
    specs = {spec.name: spec for spec in plan_of(project).specs}
    assert str(project.root / "parent/pom.xml") in specs["maven:app"].inputs.installed


def test_a_session_may_name_the_wrappers(projects):
    project = projects.plain({"pom.xml": pom("t"), "mvnw": "", "build.gradle": "", "gradlew": ""})
    specs = plan_of(project, ["./mvnw -q compile", "./gradlew classes"]).specs
    assert [spec.label for spec in specs] == ["./mvnw compile", "./gradlew classes"]
