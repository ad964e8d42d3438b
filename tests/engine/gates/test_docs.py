"""The examples of docs/gates.md and docs/contributing/gates-api.md, run as they are printed."""

import os
import re
import sys
from pathlib import Path

import pytest

from lidar_engine import gates
from support.guarding import shell
from support.projects import Folder

DOCS = Path(__file__).parents[3] / "docs"
PAGE = (DOCS / "gates.md").read_text("utf-8")
API_PAGE = (DOCS / "contributing/gates-api.md").read_text("utf-8")
TEST = """import unittest, answer
class Test(unittest.TestCase):
    def test(self):
        self.assertEqual(answer.ANSWER, 42, "not 42")
"""
# Stands in for the agent: it gets the task right only once its prompt holds the failure.
AGENT = """#!/bin/sh
echo attempt >> attempts
case "$*" in *"not 42"*) echo 'ANSWER = 6 * 7' ;; *) echo 'ANSWER = 41' ;; esac > answer.py
"""


def example(language, page=PAGE):
    """The page's first one in that language."""
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[0]


@pytest.fixture
def project(projects, tmp_path, monkeypatch):
    programs = Folder(tmp_path / "bin").write({"claude": AGENT}).root
    (programs / "claude").chmod(0o755)
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(programs), os.path.dirname(sys.executable), *os.get_exec_path()])
    )
    files = {"lidar-harness.toml": example("toml"), "test_answer.py": TEST, "answer.py": "ANSWER = 0\n"}
    return projects.plain(files | {".gitignore": "__pycache__\n"})


def test_guarding_a_headless_agent(project):
    shell(project.root, example("sh"))
    assert (project.read("answer.py"), project.read("attempts")) == ("ANSWER = 6 * 7\n", "attempt\n")


def test_the_api(project, tmp_path):
    (tmp_path / "example.py").write_text(example("python", API_PAGE))
    assert shell(project.root, f"python3 {tmp_path}/example.py") == "rolled-back\nskip-commit\n"
    assert project.read("answer.py") == "ANSWER = 42\n"


def test_every_public_name_is_described():
    assert [name for name in gates.__all__ if not re.search(rf"`(await )?{name}\b", API_PAGE)] == []
