"""flake8, which lints only the files that changed, on a small published package."""

import re
import subprocess
from contextlib import contextmanager

from support.differential import Subject
from support.linters import python_linters
from support.python_projects import real_package

SETTINGS = "[flake8]\nextend-exclude = .venv, *_copy.py\n"


@contextmanager
def cold_flake8(project):
    def cold():
        done = subprocess.run([".venv/bin/flake8"], cwd=project.root, capture_output=True, text=True)
        found = re.findall(r"^\./(.+?):(\d+):\d+: (\w+) (.*)", done.stdout, re.MULTILINE)
        return [(path, int(line), code, text.strip()) for path, line, code, text in found]

    yield cold


SUBJECTS = {
    "flake8-itsdangerous": Subject(
        "flake8",
        lambda: real_package("itsdangerous"),
        lambda projects, sources: projects.plain(sources | {".flake8": SETTINGS, ".venv": python_linters()}),
        cold_flake8,
        lambda run: [(each.file, each.line, each.code, each.message) for each in run.diagnostics],
    )
}
