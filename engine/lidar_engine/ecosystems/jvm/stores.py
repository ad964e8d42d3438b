"""Where Maven and Gradle keep what they fetch. Their settings and init scripts, beside it, stay closed."""

import re
from collections.abc import Iterator, Mapping

from lidar_engine.checking.access import home_of
from lidar_engine.core.text import read_source

_LOCAL_REPOSITORY = re.compile(r"<localRepository>\s*+([^<]*[^<\s])")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BY_PROPERTY = re.compile(r"-Dmaven\.repo\.local=(\S+)")
_OF_GRADLE = "caches wrapper native daemon workers jdks .tmp notifications kotlin-profile android"


def of_maven(environ: Mapping[str, str]) -> Iterator[str]:
    home = home_of(environ)
    yield f"{environ.get('MAVEN_USER_HOME') or f'{home}/.m2'}/wrapper/"
    yield f"{home}/.m2/repository/"
    settings = _COMMENT.sub("", read_source(f"{home}/.m2/settings.xml") or "")
    options = f"{environ.get('MAVEN_OPTS', '')} {environ.get('MAVEN_ARGS', '')}"
    for named in (*_LOCAL_REPOSITORY.findall(settings), *_BY_PROPERTY.findall(options)):
        if (folder := named.replace("${user.home}", home)).startswith("/"):
            yield f"{folder}/"


def of_gradle(environ: Mapping[str, str]) -> Iterator[str]:
    home = environ.get("GRADLE_USER_HOME") or f"{home_of(environ)}/.gradle"
    for name in _OF_GRADLE.split():
        yield f"{home}/{name}/"
