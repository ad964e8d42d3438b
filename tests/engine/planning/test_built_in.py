"""The ruff and ty that come with us."""

import json
import os

import pytest

from lidar_engine.report.notices import describe_all
from support.asking import Asker, listed, tally
from support.checking import plan_of
from support.planning import BARE, planned
from support.toolchains import MYPY_AND_RUFF, venv

METER = {
    "meter.py": "def double(n):\n    return n * 2\n",
    "report.py": "import os\nfrom meter import double\n\nFOUR = double(2)\nOLD = os.no_such_thing\n",
}
HOOKS = "repos:\n  - repo: elsewhere\n    hooks:\n      - {id: ruff, args: [%s]}\n"
WORDS = '[checkers.words]\ncommand = "true"\ninclude = ["%s"]\n'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": ""}, ["ruff", "ty"]),
        ({"requirements.txt": "", "a.py": "", "lidar-harness.toml": WORDS % "*.txt"}, ["ruff", "ty"]),
        ({"a.py": "", "lidar-harness.toml": "[checkers.ty]\nenabled = false"}, ["ruff"]),
        ({"a/setup.py": "", "b/setup.py": "", "b/mypy.ini": ""}, ["ruff:a", "ty:a"]),
        ({"setup.py": "", "ruff.toml": ""}, ["ty"]),
        ({"setup.py": "", "ruff.toml": "", "mypy.ini": ""}, []),
        ({"setup.py": "", "lidar-harness.toml": WORDS % "src/**/*.py"}, []),
        ({"pyproject.toml": ""}, []),
        ({"tsconfig.json": "{}", "tools/a.py": ""}, []),
        ({"a.c": "", "b.c": "", "tools/a.py": "", "docs/requirements.txt": "", "docs/conf.py": ""}, []),
    ],
)
def test_only_python_that_lacks_their_kind_of_checker_gets_them(projects, files, expected):
    plan = plan_of(projects.plain(files, git=False), None, BARE)
    assert [spec.name for spec in plan.specs if spec.origin.is_built_in] == expected
    assert any("built-in" in warning for warning in describe_all(plan.warnings)) == bool(expected)


@pytest.mark.slow
def test_a_broken_caller_is_told_once_and_a_certain_bug_stays_open(projects):
    folder = projects.plain(METER | {"lidar-harness.toml": 'fail_on = "warning"'})
    agent = Asker(folder)
    first = agent.ask("init")
    assert "built-in" in first["message"] and first["baselineErrors"] == []
    folder.edit("meter.py", "(n)", "(n, rounded)")
    assert listed(agent.pgo()) == ["report.py:4"]
    assert tally(agent.pgo()) == (0, 2, True)
    agent.kill_daemon()
    assert tally(agent.pgo()) == (0, 2, True)
    assert folder.cli("check").returncode == 0
    folder.write({"new.py": "print(absent)\n", "broken.py": "def one(:\n"})
    told = agent.pgo()["newErrors"]
    assert {entry.split()[1] for entry in told} == {"F821", "invalid-syntax"}
    assert not any("warning" in entry for entry in told) and not agent.pgo()["converged"]
    folder.write({"broken.py": None})
    assert agent.ask("review")["count"] == 0
    assert json.loads(folder.cli("review", "--format", "json").stdout)["count"] == 0


def test_beside_a_linter_ty_reports_a_missing_name_and_no_missing_package(projects):
    files = {"pyproject.toml": "[tool.ruff]\nlint.select = ['E9']", ".venv": venv(*MYPY_AND_RUFF), "b.py": ""}
    done = projects.plain(files | {"a.py": "import absent\nfrom b import gone\n"}).cli("check")
    assert "a.py:2" in done.stdout and "a.py:1" not in done.stdout


def test_they_are_found_without_path_and_stay_out_of_environments(projects):
    foreign = {"env/pyvenv.cfg": "", "env/bin/python": "", "env/bin/odd.py": "def (\n"}
    folder = projects.plain(METER | foreign | {"new.py": "print(absent, ExceptionGroup)\n"}, git=False)
    done = folder.cli("check", "--format", "json", env=BARE)
    found = json.loads(done.stdout)
    assert [(row["file"], row["severity"]) for row in found["errors"]] == [
        ("new.py", "error"),
        ("report.py", "warning"),
    ]
    assert done.returncode == 1 and {row["state"] for row in found["checkers"]} == {"ok"}
    assert sorted(os.listdir(folder.root)) == [".gitignore", "env", "meter.py", "new.py", "report.py"]


@pytest.mark.parametrize(
    "files",
    [
        {".pre-commit-config.yaml": HOOKS % "--fix, --select=T20"},
        {".pre-commit-config.yaml": HOOKS % "--fix", "ruff.toml": "lint.select = ['T20']"},
    ],
)
def test_our_ruff_advises_in_place_of_pre_commits(projects, files):
    done = projects.plain(files | {"a.py": "print(1)\n"}).cli("check", env=BARE)
    assert done.returncode == 0 and "a.py:1:1 warning: T201" in done.stdout
    assert "built-in ruff stands in" in done.stderr


def test_our_ruff_does_not_hide_that_the_projects_own_is_missing(projects):
    folder = projects.plain({"ruff.toml": "", "a.py": ""}, git=False)
    assert "not installed" in plan_of(folder, None, BARE).specs[0].problem
    assert list(planned(folder)) == ["ruff", "ty"]
