"""Real task runners and the real pre-commit, in the environments that they have already made."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.ci import HOOKS, KITCHEN, hooks, running
from support.projects import Folder
from support.toolchains import node_modules, venv

pytestmark = pytest.mark.slow
RUNNERS = ("tox==4.32.0", "nox==2025.11.12", "poethepoet==0.38.0", "pre-commit==4.5.0", "rust-just==1.43.1")
MANAGERS = ("hatch==1.18.2", "pdm==2.29.4")
PACKAGE = '[project]\nname = "kitchen"\nversion = "1"\nrequires-python = ">=3.11"\n'
IGNORED = {".gitignore": ".venv\n.tox\n.nox\n.pdm-python\nnode_modules\n__pycache__\n.task\n"}
NOXFILE = """\
import nox
@nox.session
def lint(session):
    session.install("six")
    session.run("sh", "rules.sh", external=True)
"""
HATCH = "[tool.hatch.envs.lint]\ndetached = true\n[tool.hatch.envs.lint.scripts]\nall = 'sh rules.sh'\n"
TOX = "[testenv:lint]\nskip_install = true\ndeps = six\nallowlist_externals = sh\ncommands = sh rules.sh\n"
# Each runner's files, and the command with which a contributor has run it before.
CASES = {
    "just": ({"justfile": "lint:\n  sh rules.sh\n"}, "just lint"),
    "task": ({"Taskfile.yml": "version: '3'\ntasks:\n  lint:\n    cmds: [sh rules.sh]\n"}, "task lint"),
    "tox": ({"tox.ini": TOX}, "tox -e lint"),
    "nox": ({"noxfile.py": NOXFILE}, "nox -s lint"),
    "poe": ({"pyproject.toml": f"{PACKAGE}[tool.poe.tasks]\nlint = 'sh rules.sh'\n"}, "poe lint"),
    "pdm": ({"pyproject.toml": f"{PACKAGE}[tool.pdm.scripts]\nlint = 'sh rules.sh'\n"}, "pdm run lint"),
    "hatch": ({"pyproject.toml": PACKAGE + HATCH}, "hatch run lint:all"),
}


@pytest.fixture
def private():
    """Outside the temporary folders, in which a confined command may write."""
    with tempfile.TemporaryDirectory(prefix="lidar-harness-test-", dir=Path.home()) as folder:
        yield folder


@pytest.fixture
def environ(private):
    folders = [
        venv(*RUNNERS, "go-task-bin==3.55.0") / "bin",
        venv(*MANAGERS) / "bin",
        os.environ["PATH"],
    ]
    own = {name: str(Path(private) / name) for name in ("HATCH_DATA_DIR", "PRE_COMMIT_HOME", "PDM_CACHE_DIR")}
    return own | {"PATH": os.pathsep.join(map(str, folders)), "PDM_CHECK_UPDATE": "false"}


def native(folder, command, environ):
    return subprocess.run(command, shell=True, cwd=folder.root, env=os.environ | environ, capture_output=True)


def assert_same_verdicts(folder, command, environ, mistake, told):
    assert native(folder, command, environ).returncode == 0
    done = folder.cli("check", env=environ)
    assert done.returncode == 0 and "Not run" not in done.stderr, done
    before = folder.write(mistake).git("status", "--porcelain", "--ignored")
    done = folder.cli("check", "--since", "HEAD", env=environ)
    assert done.returncode == 1 and told in done.stdout, done
    assert folder.git("status", "--porcelain", "--ignored") == before
    assert native(folder, command, environ).returncode != 0


@pytest.mark.parametrize("runner", CASES)
def test_a_target_gives_its_runners_verdict(projects, environ, runner):
    files, command = CASES[runner]
    folder = projects.plain(KITCHEN | IGNORED | files)
    assert_same_verdicts(folder, command, environ, {"menus/lunch.txt": "veal\n"}, "lunch menu")


@pytest.mark.parametrize("runner", ["tox", "nox", "hatch"])
def test_no_environment_is_made(projects, environ, runner):
    done = projects.plain(KITCHEN | IGNORED | CASES[runner][0]).cli("check", env=environ)
    assert f"Not run: {runner}-lint" in done.stderr and "environment" in done.stderr


def test_tox_checks_the_sources_and_not_the_copy_that_it_once_installed(projects, environ):
    files = {
        "pyproject.toml": PACKAGE,
        "src/kitchen/__init__.py": "MENU = 'soup'\n",
        "tox.ini": """[testenv:lint]\ncommands = python -c 'import kitchen; assert kitchen.MENU == "soup"'""",
        ".gitignore": f"{IGNORED['.gitignore']}*.egg-info\n",
    }
    mistake = {"src/kitchen/__init__.py": "MENU = 'veal'\n"}
    assert_same_verdicts(projects.plain(files), "tox -e lint", environ, mistake, "AssertionError")


def test_make_runs_no_prerequisite_that_installs_or_tests(projects):
    outside = projects.outside()
    makefile = (
        f"export A = 1\ncheck: install test\n\tsh rules.sh\n"
        f"install:\n\ttouch {outside}/installed; pip install six\ntest:\n\ttouch {outside}/tested; pytest\n"
    )
    done = projects.plain(KITCHEN | {"Makefile": makefile, "menus/lunch.txt": "veal"}).cli("check")
    assert "lunch menu" in done.stdout and "Not run: tests" in done.stderr and os.listdir(outside) == []


def test_pre_commit_runs_the_hooks_that_it_has_installed(projects, environ):
    published = Folder(projects.base / "published").write(
        {
            ".pre-commit-hooks.yaml": "- {id: rules, name: rules, entry: house-rules, language: python}\n",
            "setup.py": "import setuptools\nsetuptools.setup(name='house', scripts=['house-rules'])\n",
            "house-rules": KITCHEN["rules.sh"],
        }
    )
    revision = published.init_git().git("rev-parse", "HEAD")
    config = hooks("{id: rules, files: ^menus/}", repo=f"repo: {published.root}\n    rev: {revision}")
    folder = projects.plain(KITCHEN | running("pre-commit run --all-files") | {HOOKS: config})
    assert "pre-commit install-hooks" in folder.cli("check", env=environ).stderr
    assert_same_verdicts(
        folder, "pre-commit run --all-files", environ, {"menus/lunch.txt": "veal\n"}, "lunch menu"
    )

    folder.write({HOOKS: f"{config}  - {{repo: {projects.base}/absent, rev: v1, hooks: [id: other]}}\n"})
    done = folder.cli("check", env=environ)
    assert "lunch menu" in done.stdout and "Not run: other" in done.stderr


def test_lint_staged_is_given_the_uncommitted_work(projects):
    files = {
        "package.json": '{"lint-staged": {"*.txt": "sh rules.sh"}}',
        ".husky/pre-commit": "npx lint-staged\n",
        "node_modules": node_modules("lint-staged@15.5.2"),
    }
    folder = projects.plain(KITCHEN | files).write({"menus/lunch.txt": "veal\n"})
    done = folder.cli("check")
    assert done.returncode == 1 and "lunch menu" in done.stdout, done
