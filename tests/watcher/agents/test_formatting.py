"""A check of formatting, against the real formatters."""

import re
import subprocess

import pytest

from support.ci import running
from support.hook_calls import PATIENT, Hooks
from support.linters import python_linters
from support.planning import manifest
from support.toolchains import MYPY_AND_RUFF, node_modules, require, venv

pytestmark = pytest.mark.slow
JS = ('export const a = "é ✔ →";\n', "export const a   = 1\n")
PY = ("ONE = 1\n", "ONE   = 1\n")


def prettier():
    files = {"package.json": manifest({"format:check": "prettier --cache -c src"})}
    return files | {"node_modules": node_modules("prettier@3.6.2")}, "js", JS


def biome():
    files = {"package.json": manifest({"lint": "biome ci src"}), "biome.json": "{}\n"}
    return files | {"node_modules": node_modules("@biomejs/biome@2.6.11")}, "js", JS


def ruff():
    return {"Makefile": "lint:\n\truff format --check src\n", ".venv": venv(*MYPY_AND_RUFF)}, "py", PY


def black():
    return running("black -l 99 --check --diff src") | {".venv": python_linters()}, "py", PY


def gofmt():
    require("gofmt")
    texts = ("package a\n", "package a\n\nvar a = [][]int{[]int{}}\n")
    return running("! gofmt -s -l src | grep ."), "go", texts


def rustfmt():
    require("rustfmt")
    texts = ("async fn a() {\n    a();\n}\n", "async fn a() {\n  a();\n}\n")
    return running("rustfmt --edition 2021 --check src/*.rs"), "rs", texts


@pytest.mark.parametrize(
    "setup",
    [
        prettier,
        biome,
        ruff,
        black,
        pytest.param(gofmt, marks=pytest.mark.go),
        pytest.param(rustfmt, marks=pytest.mark.rust),
    ],
)
def test_a_file_that_is_left_unformatted_refuses_the_stop_and_the_command_mends_it(projects, setup):
    settings, suffix, (tidy, untidy) = setup()
    before = {f"src/edited.{suffix}": tidy, f"src/untidy.{suffix}": untidy, f"outside.{suffix}": tidy}
    agent = Hooks(projects.plain(settings | before | {"lidar-harness.toml": PATIENT})).ready()
    agent.prompt()
    for name in ("src/edited", "src/untidy", "outside"):
        agent.write(f"{name}.{suffix}", f"{untidy}\n")

    reason = agent.refusal()
    assert set(re.findall(rf"\w+(?=\.{suffix}\b)", reason)) == {"edited"}
    assert agent.folder.read(f"src/edited.{suffix}") == f"{untidy}\n"
    command = re.search("automatically: `(.+)`", reason)[1]
    subprocess.run(command, shell=True, cwd=agent.folder.root, check=True, capture_output=True)
    assert agent.refusal(again=True) == "" and agent.folder.cli("check", "--since", "HEAD").returncode == 0
