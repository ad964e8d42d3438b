"""Java projects that Maven and Gradle can both build."""

import os
import zipfile

from support.toolchains import cached, require, sh

# Everything that could translate or colour a build's output.
HOSTILE = {
    "JAVA_TOOL_OPTIONS": "-Duser.language=ja -Duser.country=JP",
    "MAVEN_OPTS": "-Djansi.force=true -Dstyle.color=always",
    "LANG": "ja_JP.UTF-8",
    "TERM": "xterm-256color",
    "FORCE_COLOR": "1",
}
# A daemon that lives for one test never earns back the optimising compiler's time.
QUICK_GRADLE = {"gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1\n"}


def pom(name, extra="", compiler=None):
    version = f"<version>{compiler}</version>" if compiler else ""
    plugin = f"<plugin><artifactId>maven-compiler-plugin</artifactId>{version}</plugin>"
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>t</groupId><artifactId>{name}</artifactId><version>1</version>
<properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target>
<project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
<maven.compiler.showWarnings>true</maven.compiler.showWarnings></properties>
{extra}<build><plugins>{plugin if compiler else ""}</plugins></build></project>
"""


def aggregator(*modules):
    listed = "".join(f"<module>{name}</module>" for name in modules)
    return pom("all", f"<packaging>pom</packaging><modules>{listed}</modules>")


def needs(artifact):
    coordinates = f"<groupId>t</groupId><artifactId>{artifact}</artifactId><version>1</version>"
    return f"<dependencies><dependency>{coordinates}</dependency></dependencies>"


def java(name, *members):
    return f"public class {name} {{\n" + "".join(f"  {member}\n" for member in members) + "}\n"


def edit_unnoticed(folder, name, old, new):
    """Keeps the file's size and its time."""
    before = os.stat(folder.root / name)
    folder.edit(name, old, new)
    os.utime(folder.root / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(folder.root / name).st_size == before.st_size


def commons_cli():
    return published_sources("commons-cli:commons-cli:1.9.0")


def published_sources(coordinates):
    """The sources of a library, from its published jar: path -> text."""
    artifact = f"{coordinates}:jar:sources"

    def build(folder):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
        sh(
            require("mvn"),
            "-B",
            "-q",
            goal,
            f"-Dartifact={artifact}",
            f"-DoutputDirectory={folder}",
            cwd=folder,
        )

    with zipfile.ZipFile(next(cached("jar", [artifact], build).glob("*.jar"))) as jar:
        names = (name for name in jar.namelist() if name.endswith(".java"))
        return {f"src/main/java/{name}": jar.read(name).decode() for name in names}
