"""Finding the commands in workflows, GitLab pipelines, hooks and task runners' files."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.planning.plan import make_plan
from support.ci import CI, HOOKS, builds_before, not_run, project_with, routes, running, workflow
from support.planning import manifest, spec_named
from support.projects import Folder

GITLAB = ".gitlab-ci.yml"
MATRIX = "strategy: {matrix: {os: [windows-latest, ubuntu-latest], py: ['3.9', '3.13'], part: [a, b]}}"
ON_MATRIX = f"runs-on: ${{{{ matrix.os }}}}\n    {MATRIX}"


def commands(projects, files):
    return [route.removeprefix("ci: ") for route in routes(project_with(projects, files))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (workflow("run: spell", on="{release: {}}"), []),
        (workflow("run: spell", on="{push: {tags: ['v*']}}"), []),
        (workflow("run: spell", on="{pull_request: {}, schedule: []}"), ["spell"]),
        (workflow("run: spell", job="runs-on: macos-14"), ["spell"]),
        (workflow("run: spell --check", job="runs-on: windows-latest"), ["not run: spell"]),
        (
            workflow("run: spell ${{ matrix.py }} ${{ matrix.os }}", job=ON_MATRIX),
            ["spell 3.9 ubuntu-latest"],
        ),
        (workflow("run: spell ${{ matrix.part }}", job=ON_MATRIX), ["spell a", "spell b"]),
        (
            workflow("{run: spell, if: \"matrix.py == '3.13' && runner.os == 'Linux'\"}", job=ON_MATRIX),
            ["spell"],
        ),
        (workflow("{run: spell, if: \"runner.os == 'Windows'\"}", "{run: gen, if: failure()}"), []),
        (workflow("{run: spell, if: \"startsWith(github.ref, 'refs/tags/')\"}"), []),
        (workflow("{run: spell, if: \"steps.changed.outputs.docs == 'true'\"}"), ["spell"]),
        (workflow("run: spell ${{ steps.files.outputs.all }}"), ["not run: spell"]),
        (workflow("{run: spell, shell: pwsh}"), ["not run: spell"]),
        (workflow("uses: actions/checkout@v4", "uses: securego/gosec@master"), ["not run: gosec"]),
        (
            "on: push\njobs:\n  all:\n    uses: org/shared/.github/workflows/node.yml@v1\n",
            ["not run: node.yml"],
        ),
        ("jobs: [", ["not run: ci.yml"]),
    ],
)
def test_which_steps_of_a_workflow_count(projects, text, expected):
    assert commands(projects, {CI: text}) == expected


@pytest.mark.parametrize(
    "text",
    [
        workflow("run: gen", "run: spell --check", job="environment: production"),
        workflow("run: gen", "run: spell --check", "run: npm publish"),
        workflow("run: gen", "run: spell --check", "uses: pypa/gh-action-pypi-publish@v1"),
    ],
)
def test_a_job_that_deploys_is_never_run_and_its_checks_are_named(projects, text):
    assert commands(projects, {CI: text}) == ["not run: spell"]
    assert commands(projects, {CI: text, "Makefile": "lint:\n\tspell --check\n"}) == ["spell --check"]


def test_a_job_with_a_secret_is_never_run_and_its_builds_are_named_too(projects):
    text = workflow("run: gen", "run: spell --check", "{run: gen up, env: {KEY: '${{ secrets.KEY }}'}}")
    assert commands(projects, {CI: text}) == ["not run: gen", "not run: spell"]


def test_installs_tests_and_chatter_are_no_checks(projects):
    script = """\
python -m pip install --upgrade pip
if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
echo "a && b"; spell --version
spell docs && uv run pytest -q && spell shop
coverage report
"""
    folder = project_with(
        projects,
        running("npm ci", "./scripts/install", script, "./scripts/test"),
        ["spell", "pytest", "coverage"],
    )
    assert routes(folder) == ["ci: spell docs", "ci: spell shop", "not run: tests"]
    folder.write({"lidar-harness.toml": "[tests]\nenabled = true"})
    assert [check.command for check in not_run(folder).values()] == ["./scripts/test"]


def test_a_step_has_its_folder_its_variables_and_its_line(projects):
    job = "env: {A: job, B: job}\n    defaults: {run: {working-directory: shop}}"
    steps = ('run: echo "C=earlier" >> $GITHUB_ENV', "{run: cd .. && export D=own && spell, env: {B: step}}")
    options = spec_named(project_with(projects, {CI: workflow(*steps, job=job)}), "spell").options
    assert dict(options.command.env).items() >= {"A": "job", "B": "step", "C": "earlier", "D": "own"}.items()
    assert (options.command.folder, options.config, options.line) == ("", CI, 8)


def test_a_workflow_of_the_projects_own_is_read_with_its_inputs(projects):
    called = workflow(
        "run: spell ${{ inputs.a }} ${{ inputs.b }}", on="{workflow_call: {inputs: {b: {default: y}}}}"
    )
    caller = "on: push\njobs:\n  all:\n    uses: ./.github/workflows/called.yml\n    with: {a: x}\n"
    assert commands(projects, {CI: caller, ".github/workflows/called.yml": called}) == ["spell x y"]


def test_a_job_that_takes_anothers_files_runs_after_its_builds(projects):
    second = "  words: {needs: main, steps: [uses: actions/download-artifact@v4, run: spell]}\n"
    assert builds_before(project_with(projects, {CI: workflow("run: gen") + second}), "spell") == ["gen"]
    pipeline = "words: {script: spell}\nmake: {stage: build, script: gen, artifacts: {paths: [out]}}\n"
    assert builds_before(project_with(projects, {GITLAB: pipeline}), "spell") == ["gen"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".base: {script: [spell a]}\nwords: {extends: .base}", ["spell a"]),
        (
            ".one: {script: [spell a]}\nwords: {script: [!reference [.one, script], spell b]}",
            ["spell a", "spell b"],
        ),
        ("default: {before_script: [pip install x]}\nwords: {script: spell, when: manual}", []),
        ("words: {script: spell, only: [tags]}", []),
        ("words: {script: spell, rules: [{if: $CI_COMMIT_TAG}]}", []),
        (
            "words: {script: spell, rules: [{if: '$CI_PIPELINE_SOURCE == \"merge_request_event\"'}]}",
            ["spell"],
        ),
        ("words: {script: spell, allow_failure: true}", []),
        ("ship: {script: gen, environment: live}", []),
        ("up: {script: gen $NPM_TOKEN}", ["not run: gen"]),
        ("include: [{local: /ci/more.yml}, {template: Jobs/SAST.yml}]", ["spell more", "not run: SAST.yml"]),
    ],
)
def test_which_jobs_of_a_gitlab_pipeline_count(projects, text, expected):
    assert commands(projects, {GITLAB: text, "ci/more.yml": "words: {script: spell more}"}) == expected


def test_the_lines_of_a_gitlab_job_share_their_shell(projects):
    folder = project_with(projects, {GITLAB: "words:\n  script:\n    - cd shop\n    - spell\n"})
    assert spec_named(folder, "spell:shop").options.line == 4


def test_only_targets_that_are_named_as_checks_count(projects):
    names = ["lint", "lint:css", "check:deps", "test:types", "lint:fix", "lint:watch", "build", "start"]
    scripts = {name: f"spell {name}" for name in names} | {"format": "prettier -w .", "test": "ava"}
    found = commands(projects, {"package.json": manifest(scripts)})
    assert found == [*(f"spell {name}" for name in names[:4]), "not run: tests"]


def test_targets_of_an_included_makefile_count_and_an_alias_of_one_counts_once(projects):
    common = "export A = 1\n%: all-% ;\nall-lint:\n\tspell\nall-unused:\n\tgen --check\n"
    files = {
        "Makefile": "include Makefile.common\n",
        "Makefile.common": common,
        "Makefile.old": "vet:\n\tvet",
    }
    folder = project_with(projects, files | running("make lint"))
    assert routes(folder, os.environ) == ["ci: make lint", "ci: make all-unused"]


def test_a_script_that_only_calls_a_linter_is_a_check_whatever_its_name(projects):
    scripts = {"deps": "pnpm exec knip --production", "tidy": "knip --fix", "hook": "commitlint --edit"}
    folder = project_with(projects, {"package.json": manifest(scripts)}, ("knip", "commitlint"))
    assert routes(folder) == ["ci: pnpm exec knip --production"]


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"justfile": "import 'more.just'\nbuild:\n  cc\n", "more.just": "lint:\n  mypy .\n"}, "just-lint"),
        ({"Taskfile.yml": "tasks:\n  lint:\n    cmds: [mypy .]\n"}, "task-lint"),
        ({"tox.ini": "[testenv:types]\ncommands = mypy .\n"}, "tox-types"),
        ({"tox.ini": "[tox]\nenvlist = py3, lint\n[testenv]\ncommands =\n  lint: mypy .\n"}, "tox-lint"),
        ({"noxfile.py": "@nox.session\ndef lint(session):\n    session.run('mypy')\n"}, "nox-lint"),
        ({"pyproject.toml": "[tool.poe.tasks]\nlint = 'mypy .'\n"}, "poe-lint"),
        ({"pyproject.toml": "[tool.pdm.scripts]\nlint = 'mypy .'\n"}, "pdm-lint"),
        ({"pyproject.toml": "[tool.hatch.envs.default.scripts]\nlint = 'mypy .'\n"}, "hatch-lint"),
    ],
)
def test_a_target_whose_runner_is_missing_is_named_and_its_tool_advises(projects, files, name):
    assert routes(project_with(projects, files | {"mypy.ini": ""})) == ["guess: mypy .", f"not run: {name}"]


@pytest.mark.parametrize("path", [HOOKS, GITLAB, "lefthook.yml"])
def test_a_file_that_cannot_be_read_is_named(projects, path):
    [check] = not_run(project_with(projects, {path: "a: 'b"})).values()
    assert check.origin == path and "correct it" in check.advice


def test_reading_is_bounded(projects):
    """Each of these would take minutes or gigabytes to follow to its end."""
    scripts = {f"lint{n}": f"npm run lint{n + 1} -- a && npm run lint{n + 1} -- b" for n in range(60)}
    scripts["lint"] = "npm run lint -- a && npm run lint0 | cat && npm run lint0"
    aliases = "".join(f".a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))
    files = {
        "package.json": manifest(scripts),
        GITLAB: f".a0: &a0 [echo]\n{aliases}words: {{script: *a9}}\n",
        "Makefile": "lint:\n\t$(MAKE) lint; $(MAKE) lint\n",
    }
    assert "not run: other-checks" in routes(project_with(projects, files))


PIECES = """lint x=$(x) $(x) ${x $ $1 { } ${{ }} ( ) ' " \\ | || && ; # - @ > if then fi for do done
    make npm run mypy cd sh -c ./s.sh xargs export hatch tox nox -e uv"""


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", " ", "\n"])).map("".join))
def test_any_text_can_be_read(tmp_path_factory, text):
    quoted = json.dumps(text)
    files = running(text) | {
        "package.json": manifest({"lint": text}),
        ".husky/pre-commit": text,
        GITLAB: f"words: {{script: {quoted}, rules: [{{if: {quoted}}}]}}",
    }
    folder = Folder(tmp_path_factory.mktemp("any")).write(files)
    plan = make_plan(Project(folder.root, set(files), Config(), {"PATH": ""}))
    assert not any("could not be read" in check.advice for check in plan.not_run)
