"""Linters that are given only the files that changed, each on a small published package."""

import os
import re
import subprocess
from contextlib import contextmanager

from support.case_tools import TOOLS, run_cold
from support.differential import Subject
from support.linters import python_linters
from support.python_projects import real_package
from support.toolchains import corpus_sources

SETTINGS = "[flake8]\nextend-exclude = .venv, *_copy.py\n"


@contextmanager
def cold_flake8(project):
    def cold():
        done = subprocess.run([".venv/bin/flake8"], cwd=project.root, capture_output=True, text=True)
        found = re.findall(r"^\./(.+?):(\d+):\d+: (\w+) (.*)", done.stdout, re.MULTILINE)
        return [(path, int(line), code, text.strip()) for path, line, code, text in found]

    yield cold


def on_immer(tool, config):
    @contextmanager
    def cold(project):
        def rows():
            done = run_cold(project, project.root, f"{tool.cold} {tool.flags}", os.environ)
            return tool.read(project, project.root, done)

        yield rows

    def make(projects, sources):
        return projects.plain(tool.files() | config | sources)

    return Subject(tool.checker, lambda: corpus_sources("immer"), make, cold, tool.rows)


SUBJECTS = {
    "biome-immer": on_immer(TOOLS["biome2"], {"biome.json": "{}"}),
    "oxlint-immer": on_immer(TOOLS["oxlint"], {".oxlintrc.json": '{"categories": {"suspicious": "error"}}'}),
    "flake8-itsdangerous": Subject(
        "flake8",
        lambda: real_package("itsdangerous"),
        lambda projects, sources: projects.plain(sources | {".flake8": SETTINGS, ".venv": python_linters()}),
        cold_flake8,
        lambda run: [(each.file, each.line, each.code, each.message) for each in run.diagnostics],
    ),
}
