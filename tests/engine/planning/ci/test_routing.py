"""Which of a project's checks a warm checker answers for, which run as written, and which only advise."""

import pytest

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.planning.plan import make_plan
from lidar_engine.process import sandbox
from support.checking import notes_of, plan_of
from support.ci import (
    CI,
    HOOKS,
    SOURCES,
    builds_before,
    hooks,
    not_run,
    project_with,
    routes,
    running,
    workflow,
)
from support.planning import BARE, manifest, planned, spec_named

LOCAL = "{id: t, language: system, entry: %s}"
WAYS = {
    "make": {"Makefile": "lint:\n\tmypy shop tests\n"},
    "make variables": {
        "Makefile": "VENV ?= .venv\nPY := $(VENV)/bin/python\nSRC = shop\nSRC += tests # ours\n"
        "ifdef ELSEWHERE\nSRC = other\nendif\ntypecheck: ## Types\n\t@${PY} -m mypy \\\n\t  $(SRC) $(ARGS)\n"
    },
    "make prerequisite": {"Makefile": "check: venv one\nvenv:\n\t./get.sh\none: ; uv run mypy shop tests\n"},
    "make, in groups": {"Makefile": "lint: lint/py\nlint/py:\n\tmypy shop tests\n"},
    "workflow": {CI: workflow("run: pip install mypy", "run: poetry run mypy shop tests")},
    "workflow variables": {CI: workflow("run: mypy shop ${{ env.B }}", job="env: {B: tests}")},
    "workflow to make": running("make -j 2 all") | {"Makefile": "all:\n\tmypy shop tests\n"},
    "composite action": {
        CI: workflow("uses: ./.github/qa"),
        ".github/qa/action.yml": "runs:\n  steps:\n    - {run: mypy shop tests, shell: bash}\n",
    },
    "gitlab": {".gitlab-ci.yml": "types:\n  script:\n    - pip install mypy\n    - mypy shop tests\n"},
    "local hook": {HOOKS: hooks(LOCAL % "uv run mypy, args: [shop, tests], pass_filenames: false")},
    "hook's files": {HOOKS: hooks(LOCAL % "mypy", top="exclude: ^docs/")},
    "lefthook": {"lefthook.yml": "pre-push:\n  jobs:\n    - run: mypy shop tests\n"},
    "husky": {".husky/pre-commit": '. "$(dirname -- "$0")/_/husky.sh"\n\nmypy shop tests\n'},
    "check script": {"package.json": manifest({"check": "mypy shop tests"})},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
def test_a_plain_call_of_a_known_tool_is_answered_by_its_warm_checker(projects, way, saved):
    # make itself reads no byte-order mark.
    files = {path: text if path == "Makefile" else saved(text) for path, text in WAYS[way].items()}
    assert routes(project_with(projects, files | {"mypy.ini": ""})) == ["edit: mypy shop tests"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (running("mypy $(git ls-files '*.py')"), "mypy $(git ls-files '*.py')"),
        (running("git ls-files | xargs mypy"), "git ls-files | xargs mypy"),
        (running("mypy --shadow-file a b shop"), "mypy --shadow-file a b shop"),
        (running("mypy gone"), "mypy gone"),
        (
            running("bash ci/all.sh") | {"ci/all.sh": "ci/types.sh", "ci/types.sh": "${P}mypy $S"},
            "bash ci/all.sh",
        ),
        (running("export MYPYPATH=$PWD/stubs && mypy ."), "mypy ."),
        ({"Makefile": "export MYPYPATH = stubs\nlint:\n\tmypy .\n"}, "make lint"),
        ({"Makefile": "lint:\n\t-mypy .\n"}, "make lint"),
    ],
)
def test_any_other_call_runs_as_written_and_the_warm_checker_only_advises(projects, files, command):
    assert routes(project_with(projects, files | {"mypy.ini": ""})) == ["guess: mypy .", f"ci: {command}"]


def test_make_is_asked_for_the_warm_checker_and_has_the_last_word_where_its_lines_may_change(projects):
    folder = project_with(projects, {"Makefile": "lint:\n\tmypy $(wildcard shop/*.py)\n", "mypy.ini": ""})
    assert routes(folder) == ["edit: mypy shop/a.py", "ci: make lint"]


@pytest.mark.parametrize("step", ["{run: mypy shop, continue-on-error: true}", "run: ruff check --exit-zero"])
def test_a_tool_whose_failure_is_ignored_only_advises(projects, step):
    config = "mypy.ini" if "mypy" in step else "ruff.toml"
    [route] = routes(project_with(projects, {CI: workflow(step), config: ""}))
    assert route.startswith("guess: ")


def test_a_tool_runs_once_after_an_edit_and_its_other_uses_wait_for_the_stop(projects):
    files = running("mypy shop", "mypy shop tests", "mypy --platform win32 shop")
    folder = project_with(projects, files | {"Makefile": "lint:\n\tmypy shop tests\n"})
    assert routes(folder) == ["edit: mypy shop tests", "stop: mypy --platform=win32 shop"]
    assert spec_named(folder, "mypy").origin.reason == f"the `main` job in {CI}"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            running("ruff check shop") | {"Makefile": "lint:\n\truff check shop tests\n"},
            ["ruff check shop tests"],
        ),
        (
            {CI: workflow("uses: astral-sh/ruff-action@v3"), "Makefile": "lint:\n\truff check shop\n"},
            ["ruff check"],
        ),
        (running("ruff check --select I", "ruff check"), ["ruff check --select=I", "ruff check"]),
        (running("ruff check shop && ruff check tests"), ["ruff check shop", "ruff check tests"]),
    ],
)
def test_a_narrow_command_does_not_stand_for_one_that_checks_more(projects, files, expected):
    assert routes(project_with(projects, files | {"ruff.toml": ""})) == [f"edit: {each}" for each in expected]


def test_a_command_that_names_a_packages_config_replaces_its_checker(projects):
    files = {"shop/mypy.ini": ""} | running("mypy --config-file shop/mypy.ini shop/a.py")
    assert list(planned(project_with(projects, files))) == ["mypy"]


@pytest.mark.parametrize(
    "files", [running("mypy shop"), {HOOKS: hooks("id: mypy", repo="repo: elsewhere\n    rev: v1")}]
)
def test_a_tool_that_only_ci_or_pre_commit_installs_is_named_and_fails_nothing(projects, files):
    folder = project_with(projects, files | {"mypy.ini": "", "ruff.toml": ""}, ["ruff"])
    assert routes(folder) == ["edit: ruff check .", "not run: mypy"]


@pytest.mark.parametrize(
    ("revision", "route"), [("v0.17.8", "edit"), ("abc # frozen: v0.17.8", "edit"), ("v0.1.0", "guess")]
)
def test_a_linter_answers_for_a_hook_only_if_it_has_the_hooks_version(projects, revision, route):
    files = {HOOKS: hooks("id: ruff", repo=f"repo: elsewhere\n    rev: {revision}"), "ruff.toml": ""}
    folder = project_with(projects, files).write(
        {".venv/lib/python3/site-packages/ruff-0.17.8.dist-info/a": ""}
    )
    assert routes(folder) == [f"{route}: ruff check --force-exclude", *["not run: ruff"] * (route == "guess")]


def test_a_new_file_that_a_hook_would_be_given_makes_a_new_plan(projects):
    folder = project_with(projects, {HOOKS: hooks(LOCAL % "ruff check, exclude: 'conf|fixtures'")})
    folder.write({"tests/fixtures/bad.py": ""})
    assert routes(folder) == ["edit: ruff check shop tests/test_a.py"]
    project = Project(folder.root, {HOOKS, *SOURCES}, Config(), BARE)
    make_plan(project)
    assert project.is_outdated([], ["docs/new.py"])


def test_a_check_runs_after_the_builds_and_generators_of_its_job(projects):
    steps = running(
        "mkdir out", "gen api", "spell --check", "ruff check", "mypy shop", "git diff --exit-code"
    )
    folder = project_with(projects, steps)
    assert routes(folder)[:2] == ["edit: ruff check", "guess: mypy shop"]
    assert builds_before(folder, "mypy#2") == builds_before(folder, "spell") == ["mkdir out", "gen api"]
    assert builds_before(folder, "git-diff")[2:] == ["spell --check", "ruff check", "mypy shop"]


def test_the_same_command_counts_once_unless_its_variables_differ(projects):
    steps = ("run: npm run lint", "run: npx spell", "{run: spell, env: {LANG_OF_TEXT: de}}")
    files = {
        CI: workflow(*steps),
        "package.json": manifest({"lint": "spell"}),
        "Makefile": "lint:\n\tspell\n",
    }
    assert routes(project_with(projects, files)) == ["ci: spell", "ci: spell"]


def test_a_check_with_another_version_of_a_dependency_is_only_named(projects):
    files = running("gen", "npm install -D @types/node@$OLD", "spell --check")
    folder = project_with(projects, files | {"package.json": '{"devDependencies": {"@types/node": "22"}}'})
    assert routes(folder) == ["ci: gen", "not run: spell"]
    assert "another version of @types/node" in not_run(folder)["spell"].advice


def test_the_config_turns_a_check_off_or_takes_it_over(projects):
    folder = project_with(projects, running("spell", "gen --check", "absent --check"))
    config = '[checkers]\nspell.enabled = false\nabsent.enabled = false\ngen.command = "gen"\n'
    assert routes(folder.write({"lidar-harness.toml": config})) == ["edit: gen"]
    plan = plan_of(folder.write({CI: None, "lidar-harness.toml": "[checkers.spell]\ntimeout = 9\n"}))
    assert notes_of(plan) == ("No checker is named spell, so its settings have no effect.",)


def test_with_ci_checks_off_only_the_checkers_run(projects):
    folder = project_with(
        projects, running("spell --check", "mypy shop") | {"lidar-harness.toml": "ci_checks = false"}
    )
    assert routes(folder) == ["edit: mypy shop", "not run: spell"]


def test_with_no_sandbox_only_package_scripts_run(projects, monkeypatch):
    monkeypatch.setattr(sandbox, "why_missing", lambda: "it is off")
    folder = project_with(projects, running("gen --check") | {"package.json": manifest({"lint": "spell"})})
    assert routes(folder) == ["ci: spell", "not run: gen"]


def rust(projects, *steps):
    manifests = {
        "Cargo.toml": "[package]\nname = 'm'\n[workspace]\n",
        "n/Cargo.toml": "[package]\nname = 'n'\n",
    }
    folder = project_with(projects, manifests | {CI: workflow(*steps)})
    return folder, {"PATH": f"{folder.root}/.venv/bin"}


DETECTED = "edit: cargo check --workspace --all-targets"
CLIPPY = "cargo clippy --workspace --all-targets -- -D warnings"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("run: cargo check --workspace && cargo test", [DETECTED, "not run: tests"]),
        ("run: cargo check --no-default-features", [DETECTED, "ci: cargo check --no-default-features"]),
        (f"run: {CLIPPY}", [f"edit: {CLIPPY}"]),
        (
            "{uses: actions-rs/cargo@v1, with: {command: clippy, args: --all}}",
            ["edit: cargo clippy --all", DETECTED],
        ),
        ("run: cargo +nightly clippy", ["guess: cargo clippy", DETECTED, "ci: cargo +nightly clippy"]),
        ("run: cargo clippy --target wasm32-wasip1", [DETECTED, "ci: cargo clippy --target wasm32-wasip1"]),
        (f"run: {CLIPPY} && cargo clippy -F a", [f"edit: {CLIPPY}", "ci: cargo clippy -F a"]),
    ],
)
def test_a_compiler_keeps_its_detected_checker_and_its_other_commands_run_as_written(
    projects, step, expected
):
    assert routes(*rust(projects, step)) == expected


@pytest.mark.parametrize(("inputs", "is_denied"), [("{}", True), ("{rustflags: ''}", False)])
def test_the_action_that_sets_up_rust_denies_warnings(projects, inputs, is_denied):
    setup = f"{{uses: actions-rust-lang/setup-rust-toolchain@v1, with: {inputs}}}"
    folder, environ = rust(projects, setup, "run: cargo test")
    [cargo] = (spec for spec in plan_of(folder, None, environ).specs if spec.tool == "cargo")
    assert bool(cargo.filters.denied_warnings) == is_denied


def test_a_jvm_build_runs_without_its_tests_and_installs_nothing(projects):
    folder = project_with(projects, running("mvn -B install"), ["mvn"])
    spec = spec_named(folder, "mvn-verify")
    assert (
        "verify -DskipTests" in spec.argv[-1] and "install" not in spec.argv[-1] and spec.access.has_network
    )
    assert list(not_run(folder)) == ["tests"]
