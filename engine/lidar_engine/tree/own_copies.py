"""The project's own Python packages that were installed as copies, as tox and nox install them.

CI installs them afresh for each run, so in a mirror they lead to the sources.
"""

import os
from functools import lru_cache
from glob import escape, glob
from urllib.parse import unquote

from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.text import read_source
from lidar_engine.source.jsonc import read_table

_MANIFESTS = ("pyproject.toml", "setup.py")


def source_of(site: str, name: str, top: str) -> str | None:
    """Where the project at `top` has the source of this entry of a site-packages folder."""
    return _sources(site, top, os.stat(site).st_mtime_ns).get(name)


@lru_cache(maxsize=32)
def _sources(site: str, top: str, modified: int) -> dict[str, str]:
    found = {}
    for origin in glob(f"{escape(site)}/*.dist-info/direct_url.json"):
        url = str(read_table(read_source(origin)).get("url"))
        if not url.startswith("file://"):
            continue
        package = _package_around(os.path.realpath(unquote(url.removeprefix("file://"))), top)
        record = read_source(f"{os.path.dirname(origin)}/RECORD") or ""
        files = [line.partition(",")[0] for line in record.splitlines()]
        # The sources lack a compiled module.
        if package is None or any(file.endswith(".so") for file in files):
            continue
        for name in {file.partition("/")[0] for file in files} - {"", "..", "__pycache__"}:
            for source in (f"{package}/{name}", f"{package}/src/{name}"):
                if os.path.exists(source) and not name.endswith(".dist-info"):
                    found[name] = source
    return found


def _package_around(path: str, top: str) -> str | None:
    """A package is installed from its folder, or from an archive that was built somewhere below it."""
    for folder in upward(path):
        if is_within(folder, top) and any(os.path.isfile(f"{folder}/{name}") for name in _MANIFESTS):
            return folder
    return None
