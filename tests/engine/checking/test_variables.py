"""Which of a client's variables tell one checker from another."""

import json
import os

import pytest

from lidar_engine.checking.variables import with_variables
from support.checking import plan_of, warm
from support.node_projects import ESLINT
from support.planning import add_programs, manifest
from support.toolchains import node_modules, require

PROJECT = {
    "package.json": manifest({"lint": "sh lint.sh"}),
    "eslint.config.js": "import './rules/more';\nconst { PICKY } = process.env;\nprocess.env.strict;\n",
    "rules/more.js": "export default process.env['LOADED'];\n",
    "pyproject.toml": "[tool.mypy]\nmypy_path = '$STUBS'\n"
    "[tool.ruff]\n[tool.pyright]\n[tool.ty]\n[tool.pyrefly]\n",
    "go.mod": "module example.test/a\n",
    "pom.xml": "<project><name>${env.FLAVOUR}</name></project>",
    "build.gradle": "System.getenv('LEVEL')\nproviders.environmentVariable(\"EDITION\")\nSystem.env.STAGE\n",
    "lidar-harness.toml": "[checkers.maven]\n[checkers.gradle]\n",
    "Cargo.toml": "[package]\nname = 'a'\n",
    "build.rs": 'fn main() { std::env::var("BACKEND"); option_env!("CHANNEL"); }\n',
    **dict.fromkeys(["tsconfig.json", "biome.json", ".oxlintrc.json"], "{}"),
}
PYTHON = "mypy pyright ty pyrefly"
READERS = {
    "NODE_OPTIONS": "tsc eslint biome oxlint pyright",
    **dict.fromkeys(["CI", "ESLINT_USE_FLAT_CONFIG", "PICKY", "strict", "LOADED"], "eslint"),
    "PYTHONPATH": PYTHON,
    **dict.fromkeys(["MYPYPATH", "STUBS"], "mypy"),
    **dict.fromkeys(["GOFLAGS", "GOOS", "CGO_ENABLED"], "go"),
    "CC": "go cargo",
    **dict.fromkeys(["RUSTFLAGS", "RUSTUP_TOOLCHAIN", "CARGO_BUILD_TARGET", "BACKEND", "CHANNEL"], "cargo"),
    "JAVA_HOME": "maven gradle",
    **dict.fromkeys(["MAVEN_OPTS", "FLAVOUR"], "maven"),
    **dict.fromkeys(["GRADLE_OPTS", "LEVEL", "EDITION", "STAGE"], "gradle"),
    **dict.fromkeys(["GOOGLE_CLOUD_PROJECT", "CARGO_TARGET_DIR", "RUFF_CACHE_DIR", "MYPY_CACHE_DIR"], ""),
}


def specs(project, environ):
    return {spec.name: with_variables(spec, environ) for spec in plan_of(project, environ=environ).specs}


def differing(project, one, other):
    before, after = specs(project, one), specs(project, other)
    return {name for name in before if before[name] != after[name] and not before[name].origin.is_opaque}


def test_a_variable_tells_apart_only_the_checkers_that_read_it(projects):
    project, usual = projects.plain(PROJECT), {"PATH": os.environ["PATH"]}
    found = {name: differing(project, usual, usual | {name: "other"}) for name in READERS}
    assert found == {name: set(readers.split()) for name, readers in READERS.items()}


def test_terminals_that_reach_the_same_programs_get_equal_specs(projects, tmp_path):
    project, usual = projects.plain(PROJECT), {"PATH": os.environ["PATH"], "TERM": "xterm", "SHLVL": "1"}
    first, *rest = os.get_exec_path(usual)
    (tmp_path / "link").symlink_to(first)
    search = os.pathsep.join([f"{tmp_path}/link", f"{tmp_path}/gone", first, *rest])
    assert specs(project, usual) == specs(project, {"PATH": search, "TMUX_PANE": "%3"})
    add_programs(project, {"bin/unrelated": ""})
    other = usual | {"PATH": f"{project.root}/bin{os.pathsep}{usual['PATH']}"}
    assert differing(project, usual, other) == set()
    add_programs(project, {"bin/java": ""})
    assert differing(project, usual, other) == {"maven", "gradle"}


def test_a_variable_that_the_config_sets_is_the_same_for_all(projects):
    project = projects.plain(PROJECT | {"lidar-harness.toml": "[checkers.go]\nenv = {GOOS = 'linux'}\n"})
    assert differing(project, {}, {"GOOS": "windows"}) == set()


def test_check_gives_each_client_its_own_eslint_result(projects):
    config = 'export default [{ rules: { "no-debugger": process.env.PICKY ? "error" : "off" } }];\n'
    files = {"package.json": "{}", "eslint.config.mjs": config, "a.js": "debugger;\n"}
    project = projects.plain(files | {"node_modules": node_modules(ESLINT[9])})
    project.cli(
        "hook",
        "claude",
        stdin=f'{{"session_id": "a", "cwd": "{project.root}", "hook_event_name": "SessionStart"}}',
    )
    assert json.loads(project.cli("status", "--format", "json").stdout)["pid"]
    assert [project.cli("check", env={"PICKY": value}).returncode for value in ("", "1", "")] == [0, 1, 0]


@pytest.mark.anyio
async def test_clients_with_other_node_options_share_no_tsc_worker(projects):
    require("node")
    project, pids = projects.typescript({"src/a.ts": ""}), set()
    quiet = os.environ | {"NODE_OPTIONS": "--no-warnings"}
    async with warm(project, "tsc") as one, warm(project, "tsc", environ=quiet) as other:
        for checker in (one, other):
            await checker.check()
            pids.update(checker.runner.resident_pids())
    assert len(pids) == 2
