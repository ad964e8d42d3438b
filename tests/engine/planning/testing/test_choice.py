"""Which commands are taken for a project's tests. None is run here."""

import json

import pytest

from lidar_engine.checking.project import Project
from lidar_engine.config import load_config
from lidar_engine.planning.testing.choice import test_commands as find_commands
from lidar_engine.source.tree import list_files
from support.ci import CI, not_run, project_with, running, workflow
from support.planning import BARE, manifest

PROGRAMS = ("pytest", "coverage", "npm", "cargo", "mvn")
PYTHON = {"tests/test_a.py": "def test_a(): ...\n", "pytest.ini": ""}
JS = {"a.test.js": ""}
RUST = {"Cargo.toml": "[package]\nname = 'a'\n", "src/lib.rs": "#[test]\nfn a() {}\n"}


def package(scripts, **more):
    return {"package.json": manifest(scripts, **more)}


def commands_of(projects, files, programs=PROGRAMS):
    root = project_with(projects, files, programs).root
    return find_commands(Project(root, set(list_files(str(root))), load_config(root), BARE))


def labels(projects, files):
    return [f"{each.folder}: {each.label}".removeprefix(": ") for each in commands_of(projects, files)]


def jobs(*steps):
    return {CI: "on: push\njobs:\n" + "".join(f"  job{n}: {{steps: [{s}]}}\n" for n, s in enumerate(steps))}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (PYTHON, ["pytest"]),
        (PYTHON | running("pip install .", "pytest -W error"), ["pytest -W error"]),
        (PYTHON | {"Makefile": "test:\n\tSTORE=scratch pytest\n"}, ["make test"]),
        (PYTHON | {"Makefile": "test:\n\t./run-all\n"}, ["make test"]),
        (PYTHON | {"Makefile": "test:\n\ttox\n"} | running("tox -e py"), ["pytest"]),
        (PYTHON | {"tox.ini": "[testenv]\nsetenv =\n  STORE = scratch\n"}, ["tox -e py"]),
        (PYTHON | {"tox.ini": "[testenv]\nsetenv =\n  PYTHONHASHSEED = 0\n"}, ["pytest"]),
        (PYTHON | {"t.sh": "#!/bin/sh\nset -e\npytest -q\n"} | running("./t.sh"), ["./t.sh"]),
        (PYTHON | jobs("{run: pytest -v}", "{run: pytest --cov}"), ["pytest --cov"]),
        (PYTHON | jobs("{run: pytest a}", "{run: pytest b}"), ["pytest a", "pytest b"]),
        (PYTHON | jobs("{run: pytest -s, env: {DB: 'postgres://localhost/shop'}}"), ["pytest"]),
        (PYTHON | jobs("{run: 'pytest --key ${{ secrets.KEY }}'}"), ["pytest"]),
        (PYTHON | jobs("{run: pytest -s}, {run: codecov, env: {T: '${{ secrets.T }}'}}"), ["pytest -s"]),
        (PYTHON | {CI: workflow("run: pytest -s", job="environment: live")}, ["pytest"]),
        (running("sh scripts/run-tests.sh"), ["sh scripts/run-tests.sh"]),
        (running("cmake --build out", "out/tests"), []),
        (RUST | running("cargo +nightly test", "cargo test --all-features"), ["cargo test --all-features"]),
        (RUST | PYTHON | running("pytest -s"), ["pytest -s", "cargo test --workspace"]),
        (package({"test": "mocha"}), ["npm run test"]),
        (package({"test": "jest --watch"}, devDependencies={"jest": "*"}) | JS, ["npm run test"]),
        (package({"test": "node build-and-run.js"}, devDependencies={"jest": "*"}) | JS, ["npm run test"]),
        (package({}, devDependencies={"jest": "*"}) | JS, ["jest"]),
        (PYTHON | {"justfile": "test:\n  pytest\n"}, ["pytest"]),
        (PYTHON | {"justfile": "set dotenv-load\ntest:\n  pytest\n"}, ["just test"]),
        (package({"test": "jest", "test:ci": "jest -i"}) | running("npm run test:ci"), ["npm run test:ci"]),
        (package({"test": "jest", "e2e": "playwright test"}) | running("npm run e2e"), ["npm run test"]),
        (package({"test": 'echo "Error: no test specified" && exit 1'}), []),
        (package({"test": "prettier --check ."}), []),
    ],
)
def test_the_projects_own_command_comes_before_the_runners_usual_one(projects, files, expected):
    assert labels(projects, files) == expected


def test_a_workspaces_test_script_stands_for_its_packages(projects):
    inner = {
        f"{folder}/package.json": json.dumps({"scripts": {"test": "jest"}}) for folder in ("libs/a", "web")
    }
    top = package({"test": "npm test --workspaces"}, workspaces=["libs/*"])
    assert labels(projects, inner | top) == ["npm run test", "web: npm run test"]


def test_a_threshold_in_a_later_step_is_part_of_the_command(projects):
    [command] = commands_of(
        projects, PYTHON | running("coverage run -m pytest", "coverage report --fail-under 90")
    )
    assert command.argv[-1].index("-m pytest") < command.argv[-1].index("--fail-under 90")


@pytest.mark.parametrize(("imported", "is_built"), [("../dist/a.js", True), ("../src/a.js", False)])
def test_cis_build_comes_first_where_tests_read_it_and_no_other_step_does(projects, imported, is_built):
    files = package({"build": "tsc", "test": "jest"}) | {"t/a.test.js": f"require('{imported}');\n"}
    [command] = commands_of(projects, files | running("cp .env.ci .env", "npm run build", "npm test"))
    assert ("npm run build" in command.argv[-1]) == is_built and ".env" not in command.argv[-1]


@pytest.mark.parametrize(
    ("step", "text"), [("uv run pytest -q", "pytest -q"), ("mvn -B install", "mvn -B install")]
)
def test_a_step_needs_no_launcher_that_adds_nothing_and_installs_no_build(projects, step, text):
    assert commands_of(projects, PYTHON | running(step))[0].argv[-1] == text


def test_the_usual_command_does_not_stand_in_for_one_with_a_file_of_variables(projects):
    [command] = commands_of(projects, PYTHON | running("uv run --env-file .env.test pytest"))
    assert "CI runs them as `uv run --env-file .env.test pytest`" in command.problem


def test_the_test_steps_that_are_left_to_ci_are_named(projects):
    files = package({"test": "jest", "e2e": "playwright test"}) | running("npm test", "npm run e2e")
    folder = project_with(projects, files | {"lidar-harness.toml": "[tests]\nenabled = true\n"}, PROGRAMS)
    assert {name: each.command for name, each in not_run(folder).items()} == {"other-tests": "npm run e2e"}
