"""[checkers.NAME] tables over detection."""

import pytest

from lidar_engine.core.errors import ConfigError
from support.checking import notes_of, places, plan_of, warm
from support.planning import BARE, add_programs, manifest, planned, spec_named
from support.projects import tsconfig
from support.toolchains import TYPESCRIPT, node_modules

LINT = manifest({"lint": "oxlint && lesshint a.css && prettier -c ."})


def configured(projects, config):
    files = {"package.json": LINT, "a/package.json": manifest({"lint": "oxlint"}), "b/x.py": ""}
    folder = projects.plain(files | {"lidar-harness.toml": config}, git=False)
    return add_programs(folder, {"node_modules/.bin/lesshint": ""})


@pytest.mark.parametrize(
    ("table", "left"),
    [
        ("oxlint", ["lesshint"]),
        ('"oxlint:a"', ["oxlint", "lesshint"]),
        ('"oxlint:."', ["oxlint:a", "lesshint"]),
        ("lesshint", ["oxlint", "oxlint:a"]),
        ("prettier", ["oxlint", "oxlint:a", "lesshint"]),
        ("mypy", ["oxlint", "oxlint:a", "lesshint"]),
    ],
)
def test_turning_off(projects, table, left):
    assert list(planned(configured(projects, f"[checkers.{table}]\nenabled = false\n"))) == left


@pytest.mark.parametrize(
    ("table", "left"), [("typescript", "maven"), ("tsc", "maven"), ("maven", "tsc"), ("mvn", "tsc")]
)
def test_a_tool_answers_to_each_of_its_names(projects, table, left):
    files = {"tsconfig.json": tsconfig(), "src/a.ts": "", "pom.xml": "<project/>"}
    folder = projects.plain(files | {"lidar-harness.toml": f"[checkers.{table}]\nenabled = false"}, git=False)
    assert list(planned(folder)) == [left]


def test_a_folders_table_wins_over_the_tools(projects):
    config = """
        [checkers."oxlint:a"]
        enabled = true
        env = {A = "own"}
        [checkers.oxlint]
        enabled = false
        timeout = 9
        env = {A = "all", B = "all"}
        include = "rules/*.txt"
    """
    folder = configured(projects, config)
    spec = spec_named(folder, "oxlint:a")
    assert list(planned(folder)) == ["oxlint:a", "lesshint"]
    assert (spec.timeout, dict(spec.env)) == (9, {"A": "own", "B": "all"})
    assert spec.inputs.includes("rules/x.txt") and spec.inputs.includes("a/x.js")


@pytest.mark.parametrize(
    ("config", "name", "folder", "label"),
    [
        ('[checkers.oxlint]\ncommand = "npx oxlint --fix lib"', "oxlint", "", "oxlint lib"),
        ('[checkers."oxlint:a"]\ncommand = "oxlint lib"', "oxlint:a", "a", "oxlint lib"),
        ('[checkers.oxlint]\ncwd = "./b/"', "oxlint", "b", "oxlint"),
        ('[checkers.strict]\ncommand = "uv run mypy --strict b"', "strict", "", "mypy --strict b"),
        ("[checkers.ruff]\nenabled = true", "ruff", "", "ruff check"),
    ],
)
def test_a_known_tool_keeps_its_own_route(projects, config, name, folder, label):
    spec = spec_named(configured(projects, config), name)
    assert (spec.folder, spec.label, spec.tool) == (folder, label, label.split()[0])


def test_a_command_replaces_every_checker_that_its_table_names(projects):
    folder = configured(projects, '[checkers.oxlint]\ncommand = "oxlint lib"')
    assert planned(folder) == {"lesshint": "lesshint a.css", "oxlint": "oxlint lib"}


def test_a_format_makes_a_known_tool_a_plain_command(projects):
    folder = configured(projects, '[checkers.oxlint]\ncommand = "oxlint -f unix"\nformat = "gnu"')
    assert planned(folder)["oxlint"] == "oxlint -f unix"


@pytest.mark.parametrize("program", ["mypy", "oxlint"])
def test_the_configs_path_wins_over_the_projects_copy(projects, program):
    folder = configured(projects, f'[checkers.{program}]\ncommand = ["tools/{program}", "b"]')
    copies = [f"{home}/{program}" for home in ("tools", ".venv/bin", "node_modules/.bin")]
    add_programs(folder, dict.fromkeys([*copies, ".venv/bin/python"], ""))
    assert spec_named(folder, program).argv[0] == f"{folder.root}/tools/{program}"


@pytest.mark.anyio
async def test_a_compiler_that_only_the_config_knows_of_runs(projects):
    tsc = node_modules(TYPESCRIPT["ts5"]) / ".bin" / "tsc"
    files = {"tsconfig.json": tsconfig(), "src/a.ts": "export const a: number = '';\n"}
    folder = projects.plain(files | {"lidar-harness.toml": f'[checkers.tsc]\ncommand = ["{tsc}"]'})
    async with warm(folder, "tsc") as checker:
        assert places(await checker.check()) == ["src/a.ts:1"]


def test_a_command_that_fixes_runs_in_a_mirror(projects):
    folder = configured(projects, '[checkers.css]\ncommand = "lesshint --fix a.css"')
    assert spec_named(folder, "css").access.writes


def test_tables_with_a_misspelt_name_are_all_reported(projects):
    config = "[checkers.oxlnt]\nenabled = false\n[checkers.ESLint]\n[checkers.words]\ntimeout = 5\n"
    with pytest.raises(ConfigError) as error:
        planned(configured(projects, config))
    start = "lidar-harness.toml, line {}: checkers.{}: no checker has this name; "
    assert str(error.value).splitlines() == [
        start.format(1, "oxlnt") + "did you mean `oxlint`?",
        start.format(3, "ESLint") + "did you mean `eslint`?",
    ]


def test_such_a_mistake_in_pyproject_names_that_file(projects):
    folder = projects.plain({"pyproject.toml": "\n[tool.lidar-harness.checkers.mpy]\n"}, git=False)
    with pytest.raises(ConfigError, match=r"pyproject.toml, line 2: tool.lidar-harness.checkers.mpy: .*mypy"):
        planned(folder)


def test_a_table_for_a_package_that_is_gone_is_only_noted(projects):
    plan = plan_of(configured(projects, '[checkers."oxlint:gone"]\ntimeout = 5'), environ=BARE)
    assert "No checker is named oxlint:gone, so its settings have no effect." in notes_of(plan)
