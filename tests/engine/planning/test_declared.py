"""Workflows, Makefiles, justfiles, tox and pre-commit, read for the checks that they run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lidar_engine.planning.declared.following import Follower

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.planning.plan import make_plan
from lidar_engine.planning.scripts.steps import Splitter
from lidar_engine.planning.scripts.workspaces import Workspaces
from support.checking import notes_of, plan_of
from support.planning import BARE, add_programs, manifest, planned, spec_named
from support.projects import Folder

CI, HOOKS = ".github/workflows/ci.yml", ".pre-commit-config.yaml"
SOURCES = {"shop/a.py": "", "tests/test_a.py": "", "docs/conf.py": ""}


def workflow(*steps, job="", on="[push]"):
    return f"on: {on}\njobs:\n  main:\n    {job}\n    steps:\n" + "".join(f"      - {s}\n" for s in steps)


def hooks(*entries, top=""):
    return f"{top}\nrepos:\n  - repo: local\n    hooks:\n" + "".join(f"      - {e}\n" for e in entries)


def project_with(projects, files, programs=("mypy", "ruff", "cargo", "cargo-clippy", "go")):
    folder = projects.plain(SOURCES | files, git=False)
    return add_programs(folder, {f".venv/bin/{name}": "" for name in ("python", *programs)})


def not_run(folder):
    return {check.name: check for check in plan_of(folder, None, BARE).not_run}


WAYS = {
    "make": {"Makefile": "lint:\n\tmypy shop tests\n"},
    "make variables": {
        "Makefile": "VENV ?= .venv\nPY := $(VENV)/bin/python\nSRC = shop\nSRC += tests # ours\n"
        "ifdef CI\nSRC = other\nendif\ntypecheck: ## Types\n\t@${PY} -m mypy \\\n\t  $(SRC) $(ARGS)\n"
    },
    "make prerequisite": {"Makefile": "check: venv one\nvenv:\n\t./get.sh\none: ; uv run mypy shop tests\n"},
    "make include": {
        "Makefile": "-include a.mk\nlint:\n\t$(MAKE) -s one\n",
        "a.mk": "one:\n\tmypy shop tests",
    },
    "make, a shell a line": {"Makefile": "lint:\n\tcd docs\n\t$(shell pwd)/bin/mypy shop tests\n"},
    "make, in groups": {"Makefile": "lint: lint/py\nlint/py:\n\tmypy shop tests\n"},
    "listed files": {CI: workflow("run: mypy $(find shop -name '*.py') $(find tests -type f -name \\*.py)")},
    "just": {
        "justfile": 'src := "shop"\n# Types\n[group("qa")]\ncheck: one\n\n'
        'one more="tests" *rest:\n    @mypy {{src}} {{ more }} {{rest}}\n'
    },
    "just script": {"Justfile": "lint:\n  #!/usr/bin/env bash\n  a='shop tests'\n\n  mypy $a\n"},
    "tox": {
        "tox.ini": "[v]\nsrc = shop\n[testenv:types]\ncommands =\n  mypy {[v]src} \\\n    {posargs:tests}\n"
    },
    "tox factor": {
        "tox.ini": "[testenv]\ncommands =\n  pytest\n  lint: {envpython} -m mypy shop tests {posargs}\n"
    },
    "tox in setup.cfg": {"setup.cfg": "[tox:tox]\n[testenv:mypy]\ncommands = mypy shop tests\n"},
    "tox.toml": {
        "tox.toml": '[env.type]\ncommands = [["mypy", "shop", {replace = "posargs", default = ["tests"]}]]\n'
    },
    "tox as text": {
        "pyproject.toml": '[tool.tox]\nlegacy_tox_ini = """[testenv:type]\ncommands = mypy shop tests"""'
    },
    "workflow": {CI: workflow("run: pip install mypy", "run: poetry run mypy shop tests", "run: pytest")},
    "workflow variables": {CI: workflow("run: mypy $A ${{ env.B }}", job="env: {A: shop, B: tests}")},
    "workflow to make": {CI: workflow("run: make -j 2 all"), "Makefile": "all:\n\tmypy shop tests\n"},
    "workflow to script": {
        CI: workflow("run: bash ci/all.sh tests"),
        "ci/all.sh": 'cd "$(dirname "$0")/.."\nP=""\nif [ -d x ]; then P=x/; fi\nS=(shop)\n'
        'cat <<END\nmypy docs\nEND\n${P}mypy "${S[@]}" "$@"\n',
    },
    "composite action": {
        CI: workflow("uses: ./.github/qa"),
        ".github/qa/action.yml": "runs:\n  steps:\n    - {run: mypy shop tests, shell: bash}\n",
    },
    "local hook": {HOOKS: hooks("{id: t, entry: uv run mypy, args: [shop, tests], pass_filenames: false}")},
    "hook's files": {HOOKS: hooks("{id: mypy, args: []}", top="exclude: ^docs/")},
    "check script": {"package.json": manifest({"check": "mypy shop tests && vitest run"})},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
def test_a_known_tool_runs_with_the_projects_arguments(projects, way, saved):
    files = {path: saved(text) for path, text in WAYS[way].items()}
    plan = plan_of(project_with(projects, files | {"mypy.ini": ""}), None, BARE)
    assert [spec.label for spec in plan.specs] == ["mypy shop tests"]
    assert not plan.not_run


def test_a_tool_runs_once_and_as_ci_runs_it(projects):
    files = {
        CI: workflow("run: mypy shop", "run: mypy shop tests", "run: mypy --platform win32 shop"),
        "Makefile": "lint:\n\tmypy --strict shop\n",
        "tox.ini": "[testenv]\ncommands = mypy shop tests\n",
        HOOKS: hooks("id: mypy"),
    }
    plan = plan_of(project_with(projects, files), None, BARE)
    assert [(spec.label, spec.reason) for spec in plan.specs] == [
        ("mypy shop tests", f"the `main` job in {CI}")
    ]
    assert [(check.name, check.command) for check in plan.not_run] == [
        ("mypy-platform", "mypy --platform win32 shop")
    ]
    assert "`mypy --strict shop` is replaced by mypy: a tool runs once." in notes_of(plan)


def test_a_second_use_of_a_tool_runs_once_the_config_has_it(projects):
    config = '[checkers.mypy-platform]\ncommand = "mypy --platform win32 shop"\n'
    files = {CI: workflow("run: mypy shop", "run: mypy --platform win32 shop"), "lidar-harness.toml": config}
    folder = project_with(projects, files)
    assert list(planned(folder)) == ["mypy", "mypy-platform"] and not not_run(folder)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {HOOKS: hooks("{id: ruff, args: [--select, I, --fix]}", "id: ruff")},
            ["ruff check --force-exclude --select=I", "ruff check ."],
        ),
        ({CI: workflow("run: ruff check shop"), HOOKS: hooks("id: ruff")}, ["ruff check ."]),
        (
            {CI: workflow("run: ruff check shop"), "Makefile": "lint:\n\truff check shop tests\n"},
            ["ruff check shop tests"],
        ),
        (
            {CI: workflow("uses: astral-sh/ruff-action@v3"), "Makefile": "lint:\n\truff check shop\n"},
            ["ruff check ."],
        ),
        (
            {CI: workflow("run: mypy -p shop", "run: mypy -p tests"), "Makefile": "lint:\n\tmypy shop\n"},
            ["mypy -p shop", "mypy -p tests", "ruff check ."],
        ),
    ],
)
def test_a_narrow_command_does_not_stand_for_one_that_checks_more(projects, files, expected):
    plan = plan_of(project_with(projects, files | {"ruff.toml": ""}), None, BARE)
    assert [spec.label.removesuffix(" .") for spec in plan.specs] == [e.removesuffix(" .") for e in expected]
    assert not plan.not_run


def test_commands_for_different_files_all_run(projects):
    files = {
        CI: workflow(
            "run: mypy shop && mypy tests",
            "{run: ruff check, working-directory: '${{ matrix.in }}'}",
            job="strategy: {matrix: {in: [shop, docs]}}",
        )
    }
    assert list(planned(project_with(projects, files))) == ["ruff:shop", "ruff:docs", "mypy", "mypy#2"]


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("mypy --strict $(git ls-files '*.py')", "."),
        ("git ls-files -z '*.py' '*.pyi' | xargs -0 -n 50 mypy --strict && echo done", "."),
        ("find shop -name '*.py' -exec mypy --strict {} +", "shop"),
    ],
)
def test_a_list_of_all_files_stands_for_their_folder(projects, line, target):
    assert planned(project_with(projects, {CI: workflow(f"run: {line}")})) == {
        "mypy": f"mypy --strict {target}"
    }


def test_a_command_that_names_a_packages_config_replaces_its_checker(projects):
    files = {"shop/mypy.ini": "", CI: workflow("run: mypy --config-file shop/mypy.ini shop/a.py")}
    assert list(planned(project_with(projects, files))) == ["mypy"]


def test_a_lint_script_wins(projects):
    files = {"package.json": manifest({"lint": "mypy shop"}), "Makefile": "lint:\n\tmypy tests\n"}
    assert planned(project_with(projects, files)) == {"mypy": "mypy shop"}


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"Makefile": "lint:\n\tmypy $(shell git ls-files)\n"}, "need a shell"),
        ({"Makefile": "lint:\n\tgit ls-files | xargs -n 9 mypy\n"}, "need a shell"),
        ({CI: workflow("run: mypy --python-version ${{ matrix.python }} shop")}, "need a shell"),
        ({"Makefile": "lint:\n\tmypy --shadow-file a b shop\n"}, "flags"),
        ({"Makefile": "lint:\n\tmypy gone\n"}, "`gone` is not in the project"),
        ({"Makefile": "lint:\n\tcd $$HOME && mypy .\n"}, "no folder of the project"),
        ({"Makefile": "lint:\n\t-mypy shop\n"}, "failure is ignored"),
        ({CI: workflow("run: mypy shop || true")}, "failure is ignored"),
        ({CI: workflow("{run: mypy shop, continue-on-error: true}")}, "failure is ignored"),
        ({HOOKS: hooks("{id: mypy, files: '('}")}, "no regular expression"),
    ],
)
def test_a_command_that_cannot_be_followed_gives_way_to_detection_or_is_named(projects, files, why):
    folder = project_with(projects, files | {"ruff.toml": ""})
    assert list(planned(folder)) == ["ruff"] and why in not_run(folder)["mypy"].advice
    folder.write({"mypy.ini": ""})
    assert planned(folder)["mypy"] == "mypy ." and not not_run(folder)


def test_a_tool_that_is_not_installed_fails_only_where_it_is_configured(projects):
    folder = project_with(projects, {"Makefile": "lint:\n\tmypy shop\n", "ruff.toml": ""}, ["ruff"])
    assert list(planned(folder)) == ["ruff"] and "pip install mypy" in not_run(folder)["mypy"].advice
    assert "not installed" in spec_named(folder.write({"mypy.ini": ""}), "mypy").problem


def test_other_checks_are_named_and_other_work_is_not(projects):
    files = {
        CI: workflow(
            "uses: actions/checkout@v4",
            "uses: crate-ci/typos@v1",
            "uses: securego/gosec@master",
            "{name: Install linters, run: ./get.sh}",
            "{name: Lint the SQL, run: 'pip install x; echo go; python tools/sql.py | tee log'}",
            "run: nox -s lint",
            "run: yamllint . && ./deploy.sh && pytest",
        ),
        ".github/workflows/release.yml": workflow("run: vulture", on="{release: {}}"),
        "Makefile": "lint:\n\trm -rf x\n\t./spell.sh\n\tisort -c .\nlint-fix:\n\tmend\nall:\n\tcc a.c\n"
        "bandit:\n\tbandit -r .\n",
        "spell.sh": "#!/bin/sh\naspell list\n",
        "package.json": manifest({"check": "node check.js"}),
        HOOKS: hooks("id: check-yaml", "{id: slow, stages: [manual]}"),
        "ruff.toml": "",
    }
    folder = project_with(projects, files)
    named = not_run(folder)
    assert set(named) == {
        "typos",
        "gosec",
        "sql",
        "nox",
        "yamllint",
        "check",
        "spell",
        "isort",
        "bandit",
        "check-yaml",
    }
    assert named["spell"].origin == "the `lint` target in Makefile"
    assert "[checkers.spell] a `command`" in named["spell"].advice
    assert list(planned(folder)) == ["ruff"]
    config = '[checkers.typos]\nenabled = false\n[checkers.words]\ncommand = "./spell.sh"\n'
    assert set(named) - set(not_run(folder.write({"lidar-harness.toml": config}))) == {"typos", "spell"}


@pytest.mark.parametrize(("path", "text"), [(CI, "jobs: ["), (HOOKS, "a: 'b"), ("tox.ini", "[testenv]\nx\n")])
def test_a_file_that_cannot_be_read_is_named(projects, path, text):
    [check] = not_run(project_with(projects, {path: text, "ruff.toml": ""})).values()
    assert check.origin == path and "correct it" in check.advice


def test_a_hook_with_no_arguments_leaves_the_configured_checker_as_it_is(projects):
    folder = project_with(projects, {HOOKS: hooks("id: mypy")})
    assert planned(folder) == {"mypy": "mypy --ignore-missing-imports --scripts-are-modules ."}
    assert planned(folder.write({"mypy.ini": ""})) == {"mypy": "mypy ."}


def test_a_new_file_that_a_hook_would_be_given_makes_a_new_plan(projects):
    folder = project_with(projects, {HOOKS: hooks("{id: ruff, exclude: 'conf|fixtures'}")})
    folder.write({"tests/fixtures/bad.py": ""})
    assert planned(folder) == {"ruff": "ruff check --force-exclude shop tests/test_a.py"}
    project = Project(folder.root, {HOOKS, *SOURCES}, Config(), BARE)
    make_plan(project)
    assert project.is_outdated([], ["docs/new.py"])


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("run: cargo check -p meter && cargo test && cargo build", []),
        (
            "run: cargo +nightly clippy --all-targets -- -D warnings",
            ["cargo clippy --all-targets -- -D warnings"],
        ),
        (
            "{uses: actions-rs/cargo@v1, with: {command: clippy, args: --all-targets}}",
            ["cargo clippy --all-targets"],
        ),
        ("run: cargo clippy --target wasm32-wasip1", []),
    ],
)
def test_of_a_compilers_commands_only_one_that_lints_replaces_detection(projects, step, expected):
    folder = project_with(projects, {"Cargo.toml": "[package]\nname = 'meter'\n"})
    environ = {"PATH": f"{folder.root}/.venv/bin"}
    detected = [spec.label for spec in plan_of(folder, None, environ).specs]
    plan = plan_of(folder.write({CI: workflow(step)}), None, environ)
    assert [spec.label for spec in plan.specs] == (expected or detected) and not plan.not_run


def rust_plan(projects, *steps):
    manifests = {
        "Cargo.toml": "[package]\nname = 'm'\n[workspace]\n",
        "n/Cargo.toml": "[package]\nname = 'n'\n",
    }
    folder = project_with(projects, manifests | {CI: workflow(*steps)})
    return plan_of(folder, None, {"PATH": f"{folder.root}/.venv/bin"})


@pytest.mark.parametrize("flags", ["--workspace", "--all-targets", "--all-targets --workspace --exclude n"])
def test_the_compiler_stays_beside_a_clippy_that_compiles_less(projects, flags):
    plan = rust_plan(projects, f"run: cargo clippy {flags}")
    assert [spec.label.split()[1] for spec in plan.specs] == ["clippy", "check"]


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ("run: cargo +nightly check --no-default-features", ["cargo-features"]),
        ("run: cargo clippy -F a && cargo test --features 'a b'", ["cargo-features"]),
        ("run: cargo clippy -F a,b && cargo test --features 'b a' --release", []),
        ("run: cargo build --features a && cargo clippy --all-features", []),
        (
            "run: cargo clippy --all-features && cargo clippy --no-default-features",
            ["cargo-no-default-features"],
        ),
        ("{run: cargo doc, env: {RUSTDOCFLAGS: -D warnings}}", ["cargo-doc"]),
        ("run: cargo doc", []),
        ("run: cargo machete && ./gradlew -q ktlintCheck", ["cargo-machete", "gradlew-ktlintCheck"]),
    ],
)
def test_a_cargo_check_that_ours_does_not_replace_is_named(projects, step, named):
    assert [check.name for check in rust_plan(projects, step).not_run] == named


@pytest.mark.parametrize(("inputs", "is_denied"), [("{}", True), ("{rustflags: ''}", False)])
def test_the_action_that_sets_up_rust_denies_warnings(projects, inputs, is_denied):
    setup = f"{{uses: actions-rust-lang/setup-rust-toolchain@v1, with: {inputs}}}"
    assert [bool(s.denied_warnings) for s in rust_plan(projects, setup, "run: cargo test").specs] == [
        is_denied
    ]


PLUGIN = "<plugin><artifactId>{}</artifactId>{}</plugin>"
BOUND = "<executions><execution/><execution></execution></executions>"


@pytest.mark.parametrize(
    ("path", "text", "named"),
    [
        (
            "pom.xml",
            "<project><build><defaultGoal>verify spotless:check</defaultGoal>"
            f"{PLUGIN.format('maven-checkstyle-plugin', BOUND)}"
            f"{PLUGIN.format('maven-pmd-plugin', '')}{PLUGIN.format('maven-jar-plugin', BOUND)}"
            f"<!-- {PLUGIN.format('spotbugs-maven-plugin', BOUND)} --></build></project>",
            {"checkstyle", "spotless"},
        ),
        (
            "build.gradle.kts",
            'plugins {\n  pmd\n  id("com.diffplug.spotless") version "6"\n  // id("checkstyle")\n}\n',
            {"pmd", "spotless"},
        ),
        (
            "build.gradle",
            "apply plugin: 'checkstyle'\nimplementation 'com.github.spotbugs:a:1'",
            {"checkstyle"},
        ),
    ],
)
def test_the_linters_of_a_jvm_build_are_named(projects, path, text, named):
    assert set(not_run(project_with(projects, {path: text}))) == named


def test_the_formatters_that_are_enforced(projects):
    files = {
        CI: workflow('run: test -z "$(gofmt -l .)"', "uses: psf/black@stable", "run: cargo fmt"),
        "Makefile": "format:\n\truff format docs\nlint:\n\truff format --check shop\n",
        "package.json": manifest({"format": "prettier -w .", "format:ci": "prettier --check ."}),
    }
    found = {" ".join(each.argv) for each in plan_of(project_with(projects, files), None, BARE).formatting}
    assert found == {"gofmt -l .", "black --check .", "ruff format --check shop", "prettier --check ."}


PIECES = """lint: check x=$(x) $(x) ${x $ $1 { } {{ }} ( ) ' " \\ | || && ; # - @
    make just mypy cd sh -c ./s.sh xargs"""


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", "\n", "\n\t"])).map("".join))
def test_any_text_can_be_read(tmp_path_factory, text):
    files = {
        "Makefile": f"lint:\n\t{text}",
        "justfile": f"lint:\n\t{text}",
        "s.sh": text,
        CI: workflow("run: ./s.sh 'a b' \"it's\""),
    }
    folder = Folder(tmp_path_factory.mktemp("any")).write(files)
    project = Project(folder.root, set(files), Config(), BARE)
    follower = Follower(project, Splitter(project, Workspaces(project)))
    assert all(each.step.words for found in follower.everything() for each in found)
    assert not follower.unreadable


def test_check_runs_the_known_tool_and_names_the_rest_without_running_it(projects):
    makefile = "lint:\n\tmypy shop\n\t./spell.sh\n\tpyright\n"
    files = {"Makefile": makefile, "shop/a.py": "a = 1\n", "docs/conf.py": "a: int = ''\n"}
    folder = add_programs(projects.python(files), {"spell.sh": "#!/bin/sh\ntouch ran\n"})
    done = folder.cli("check", env=BARE)
    assert done.returncode == 0, done
    assert "Not run: spell" in done.stderr and "Not run: pyright" in done.stderr
    assert "shop/a.py:1" in folder.write({"shop/a.py": "a: int = ''\n"}).cli("check", env=BARE).stdout
    assert not (folder.root / "ran").exists()
