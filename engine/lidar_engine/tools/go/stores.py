"""Where go keeps the modules that it fetches, and what it has compiled."""

import os
import sys
from collections.abc import Iterator, Mapping

from lidar_engine.checking.access import Access, home_of
from lidar_engine.checking.confinement import user_cache
from lidar_engine.core.text import read_source


def stores(environ: Mapping[str, str]) -> Iterator[str]:
    settings = _saved_settings(environ) | {name: value for name, value in environ.items() if value}
    workspace = settings.get("GOPATH", f"{home_of(environ)}/go").partition(os.pathsep)[0]
    modules = settings.get("GOMODCACHE", f"{workspace}/pkg/mod")
    compiled = settings.get("GOCACHE", f"{user_cache(environ)}/go-build")
    for folder in filter(os.path.isabs, (modules, f"{workspace}/pkg/sumdb", compiled)):
        yield f"{folder}/"


def _saved_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """Those of `go env -w`."""
    usual = "Library/Application Support" if sys.platform == "darwin" else ".config"
    folder = environ.get("XDG_CONFIG_HOME") or f"{home_of(environ)}/{usual}"
    lines = (read_source(environ.get("GOENV") or f"{folder}/go/env") or "").split("\n")
    return dict(line.split("=", 1) for line in lines if "=" in line)


# go runs none of the project's code. It may add to go.work.sum.
ACCESS = Access(builds=True, stores=stores, has_network=True)
