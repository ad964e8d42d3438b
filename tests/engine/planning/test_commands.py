"""`commands`, which come from a model."""

import pytest

from lidar_engine.planning.plan import RefusedCommand
from support.checking import notes_of, plan_of
from support.planning import BARE, add_programs, manifest, planned, spec_named
from support.projects import tsconfig

SCRIPTS = {
    "typecheck": "tsc --noEmit",
    "lint": "oxlint src",
    "lint:all": "run-s lint",
    "lint:fix": "oxlint --fix src",
    "check:spelling": "cspell .",
    "deploy": "node deploy.js",
}
CONFIG = '[checkers.words]\ncommand = ["python3", "tools/words.py"]\ntimeout = 7\n'


@pytest.fixture
def folder(projects):
    files = {
        "package.json": manifest(SCRIPTS),
        "tsconfig.json": tsconfig(),
        "src/a.ts": "",
        "web/package.json": manifest({"lint": "biome lint"}),
        "lidar-harness.toml": CONFIG,
    }
    return add_programs(
        projects.plain(files, git=False), {f".venv/bin/{name}": "" for name in ("mypy", "python", "cspell")}
    )


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("npx tsc --noEmit", "tsc"),
        ("pnpm exec tsc -p tsconfig.json", "tsc"),
        ("node_modules/.bin/tsc", "tsc"),
        ("yarn typecheck", "tsc"),
        ("npm run lint", "oxlint"),
        ("npm run lint -- --quiet", "oxlint"),
        ("npm run lint:fix", "oxlint"),
        ("npm run check:spelling", "cspell"),
        ("npm --prefix web run lint", "biome:web"),
        ("biome:web", "biome:web"),
        ("python3 tools/words.py", "words"),
        ("words", "words"),
        ("python -m mypy .", "mypy"),
        ("uv run --frozen mypy .", "mypy"),
        ("poetry run ruff check --fix .", "ruff"),
        ("uvx ruff@0.17 check", "ruff"),
    ],
)
def test_what_is_accepted(folder, command, name):
    [spec] = plan_of(folder, [command], BARE).specs
    assert spec.name == name and "--fix" not in spec.argv


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        *((f"tsc {mark} touch marker", "shell syntax") for mark in ";&|<>$`\n"),
        ("touch marker", "`touch` is no known checker"),
        ("npx cowsay", "`cowsay` is no known checker"),
        ("pnpm checkov", "`checkov` is no known checker"),
        ("python -m http.server", "no known checker"),
        ("python3 tools/words.py --more", "no known checker"),
        ("./tools/tsc", "no known checker"),
        ("sh -c tsc", "no known checker"),
        ("A=b tsc", "no known checker"),
        ("npx cross-env A=b npm run lint", "no known checker"),
        ("npm install", "no known checker"),
        ("npm run deploy", "`deploy` is not named as a check"),
        ("run-s lint deploy", "`deploy` is not named as a check"),
        ("npm run lint:all -- deploy", "takes only arguments for a known checker"),
        ("npm run check:spelling -- --config x.js", "takes only arguments for a known checker"),
        ("npm run lint -- --novel", "known to be harmless"),
        ("npm run lint:absent", "no script named `lint:absent`"),
        ("npm --prefix .. run lint", "no folder of the project"),
        ("oxlint --config=../elsewhere.json", "outside the project"),
        ("ruff format", "no check"),
        ("tsc 'open", "quotes"),
        (" ", "empty"),
    ],
)
def test_what_is_refused_by_name_with_how_to_allow_it(folder, command, reason):
    with pytest.raises(RefusedCommand) as refusal:
        plan_of(folder, ["npm run lint", command], BARE)
    message = str(refusal.value)
    assert f"Refused `{' '.join(command.split())}`" in message and reason in message
    assert "[checkers.NAME] in lidar-harness.toml" in message


def test_every_refusal_is_named_at_once(folder):
    with pytest.raises(RefusedCommand, match=r"`make`.*`rake`"):
        plan_of(folder, ["make", "rake"], BARE)


def test_the_program_is_the_one_found_by_name(folder):
    add_programs(folder, {"other/.venv/bin/mypy": ""})
    assert spec_named(folder, "mypy", ["other/.venv/bin/mypy ."]).argv[0] == f"{folder.root}/.venv/bin/mypy"


def test_a_launcher_downloads_nothing(folder):
    spec = spec_named(folder, "biome", ["npx --yes @biomejs/biome@2 lint"])
    assert "not installed" in spec.problem and spec.argv[0] == "biome"


def test_the_checkers_that_are_left_out_are_named(folder):
    assert notes_of(plan_of(folder, ["npx tsc --noEmit"], BARE)) == (
        "These commands leave out: biome:web, oxlint, cspell, words.",
    )


@pytest.mark.parametrize(
    ("command", "name"), [("npm run lint", "oxlint"), ("words", "words"), ("tsc --noEmit", "tsc")]
)
def test_a_command_shares_its_warm_checker_with_detection(folder, command, name):
    assert spec_named(folder, name, [command]) == spec_named(folder, name)


def test_no_commands_means_detection(folder):
    assert planned(folder, []) == planned(folder)


def test_the_config_can_turn_off_what_a_command_asks_for(folder):
    folder.write({"lidar-harness.toml": "[checkers.oxlint]\nenabled = false\n"})
    plan = plan_of(folder, ["oxlint"], BARE)
    assert plan.specs == () and "Turned off in the config: oxlint." in notes_of(plan)
