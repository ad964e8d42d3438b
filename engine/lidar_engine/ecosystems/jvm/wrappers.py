"""What `gradlew` and `mvnw` would run, told without starting them: they download whatever they lack."""

import hashlib
import posixpath
import re
from dataclasses import dataclass
from functools import reduce
from string import ascii_lowercase, digits

from lidar_engine.checking.project import Project

_URL = re.compile(r"^[ \t]*distributionUrl\s*[=:]\s*(\S+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Distribution:
    name: str  # such as gradle-8.5
    is_on_disk: bool


def gradle_distribution(project: Project, wrapper: str, home: str) -> Distribution:
    url = _url(project.read(f"{posixpath.dirname(wrapper)}/gradle/wrapper/gradle-wrapper.properties"))
    archive = posixpath.basename(url)
    marker = f"{home}/wrapper/dists/{archive.removesuffix('.zip')}/{_md5_name(url)}/{archive}.ok"
    return Distribution(_name(url) or "Gradle", project.exists(marker))


def maven_distribution(project: Project, wrapper: str, home: str) -> Distribution:
    url, name = _url(settings := _maven_settings(project, wrapper)), _name(_url(settings))
    # The folder's name has changed with the wrapper's versions.
    places = (
        f"{name}/{_hash_name(url)}",
        *(f"{name}-bin/{key(url)}/{name}" for key in (_hash_name, _md5_name)),
    )
    is_unpacked = any(project.exists(f"{home}/wrapper/dists/{place}/bin/mvn") for place in places)
    return Distribution(name or "Maven", is_unpacked and not mvnw_lacks_jar(project, wrapper))


def mvnw_lacks_jar(project: Project, wrapper: str) -> bool:
    """The older kind of wrapper then downloads it into the project."""
    settings = _maven_settings(project, wrapper)
    jar = f"{posixpath.dirname(wrapper)}/.mvn/wrapper/maven-wrapper.jar"
    return "wrapperUrl" in settings and "only-script" not in settings and not project.exists(jar)


def _maven_settings(project: Project, wrapper: str) -> str:
    return project.read(f"{posixpath.dirname(wrapper)}/.mvn/wrapper/maven-wrapper.properties") or ""


def _url(settings: str | None) -> str:
    return "".join(_URL.findall(settings or "")[-1:]).replace("\\", "")


def _name(url: str) -> str:
    return re.sub(r"(-bin|-all)?\.(zip|tar\.gz)$", "", posixpath.basename(url))


def _md5_name(url: str) -> str:
    number, name = (
        int.from_bytes(hashlib.md5(url.encode(errors="replace"), usedforsecurity=False).digest()),
        "",
    )
    while number:
        number, digit = divmod(number, 36)
        name = (digits + ascii_lowercase)[digit] + name
    return name


def _hash_name(url: str) -> str:
    """Java's `String.hashCode`."""
    return f"{reduce(lambda total, char: (total * 31 + ord(char)) % 2**32, url, 0):x}"
