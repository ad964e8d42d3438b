"""package.json scripts, split into steps."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.planning.plan import make_plan
from lidar_engine.tools import biome
from support.checking import places, plan_of, warm
from support.planning import BARE, add_programs, manifest, planned, spec_named
from support.projects import Folder, tsconfig

HELPERS = {"part:js": "oxlint src", "part:css": "lesshint a.css", "part:css:deep": "deep"}
OXLINT = {"oxlint": "oxlint src"}
PROGRAMS = {
    f"node_modules/.bin/{name}": "" for name in ("oxlint", "lesshint", "knip", "markdownlint", "prettier")
}
BOTH = OXLINT | {"lesshint": "lesshint a.css"}


def with_lint(projects, lint, files=None, **scripts):
    package = manifest({"lint": lint, **HELPERS, **scripts})
    files = {"package.json": package, "web/a.js": "", "src/a.js": ""} | (files or {})
    return add_programs(projects.plain(files, git=False), PROGRAMS)


@pytest.mark.parametrize(
    "lint",
    [
        "oxlint src --fix",
        "npx --yes oxlint src",
        "npx -p oxlint oxlint src",
        "npm exec -- oxlint src",
        "pnpm exec oxlint src",
        "pnpm dlx oxlint src",
        "pnpm oxlint src",
        "yarn run -T oxlint src",
        "bunx --bun oxlint src",
        "./node_modules/.bin/oxlint src",
        "node --max-old-space-size=8192 node_modules/oxlint/bin/oxlint src",
        "npm run --silent part:js",
        "npm run part:js -- --fix",
        "pnpm part:js",
        "yarn part:js",
        "bun run part:js",
        "node --run part:js",
        "echo 'a && b' && oxlint src # why",
        "(cd web) && oxlint src",
        "sh -c 'oxlint src'",
        "oxlint src && npm run lint",
        "oxlint src && npm run part:js",
        "npm run absent --if-present && oxlint src",
    ],
)
def test_a_known_tool_is_found_however_it_is_started(projects, lint):
    assert planned(with_lint(projects, lint)) == OXLINT


@pytest.mark.parametrize(
    "lint",
    [
        "npm run part:js && npm run part:css",
        "run-s part:*",
        "npm-run-all --parallel --max-parallel 2 part:js part:css",
        "run-p 'part:{js,css}'",
        "concurrently -n a,b 'npm:part:*(!deep)'",
        'concurrently "oxlint src" "npm run part:css"',
        "pnpm run '/^part:(js|css)$/'",
    ],
)
def test_scripts_that_call_several(projects, lint):
    assert planned(with_lint(projects, lint)) == BOTH


def test_pre_and_post_scripts_are_steps(projects):
    folder = with_lint(projects, "oxlint src", prelint="knip", postlint="npm run part:css")
    assert planned(folder) == BOTH | {"knip": "knip"}


def test_wireit_keeps_its_commands_in_a_table(projects):
    tasks = {"lint": {"command": "oxlint src", "dependencies": ["part:css"]}}
    package = manifest({"lint": "wireit", **HELPERS}, wireit=tasks)
    assert planned(with_lint(projects, "wireit", {"package.json": package})) == BOTH


@pytest.mark.parametrize("lint", ["cd web && oxlint", "(cd ./web/ && oxlint)", "pnpm -C web exec oxlint"])
def test_a_step_runs_in_the_folder_that_the_script_moved_to(projects, lint):
    assert spec_named(with_lint(projects, lint), "oxlint:web").folder == "web"


@pytest.mark.parametrize("start", ["A='1 2'", "cross-env A='1 2'", "env A='1 2'", "export A='1 2' &&"])
def test_variables_reach_nested_steps(projects, start):
    assert spec_named(with_lint(projects, f"{start} npm run part:js"), "oxlint").env == (("A", "1 2"),)


@pytest.mark.parametrize(
    "lint",
    [
        "oxlint src || true",
        'test -n "$SKIP" || oxlint src',
        "oxlint src > report.txt 2>&1",
        "oxlint src | tee lint.log",
        "oxlint src; lesshint a.css",
        "oxlint src & lesshint a.css & wait",
        "oxlint $(git ls-files)",
        "oxlint --novel",
        "git ls-files | xargs oxlint",
        "for d in a b; do oxlint $d; done",
        "A=$HOME oxlint src",
    ],
)
def test_a_line_that_does_more_than_call_a_known_tool_runs_as_written(projects, lint):
    [check] = (spec for spec in plan_of(with_lint(projects, lint)).specs if spec.is_ci)
    assert check.argv == ("sh", "-c", lint)


@pytest.mark.parametrize(
    "step",
    [
        "lesshint --fix a.css",
        "lesshint '--fix=strict' a.css",
        "markdownlint -f .",
        "git ls-files | xargs lesshint --fix",
        "prettier --write .",
        "node scripts/fix-imports.js",
        "for f in *.css; do lesshint --fix $f; done",
    ],
)
def test_a_step_that_rewrites_files_runs_in_a_mirror(projects, step):
    plan = plan_of(with_lint(projects, step), environ=BARE)
    [spec] = plan.specs
    assert spec.access.writes and plan.notes == ()


def test_a_script_replaces_what_was_detected_and_repeats_are_folded(projects):
    files = {".oxlintrc.json": "{}", "tsconfig.json": tsconfig(), "src/a.ts": ""}
    lint = "oxlint src && oxlint web && tsc --noEmit --pretty"
    folder = with_lint(projects, lint, files, typecheck="tsc --noEmit", tsc="tsc")
    assert list(planned(folder)) == ["tsc", "oxlint", "oxlint#2"]


def test_a_glob_is_expanded_for_a_tool_that_leaves_that_to_the_shell(projects):
    folder = with_lint(projects, "mypy web/*.py --exclude 'web/*'", {"web/a.py": "", "web/b.py": ""})
    assert planned(folder) == {"mypy": "mypy '--exclude=web/*' web/a.py web/b.py"}


def test_one_compiler_in_a_script_replaces_its_sibling(projects):
    folder = with_lint(projects, "vue-tsc --noEmit", {"tsconfig.json": tsconfig(), "src/a.ts": ""})
    assert list(planned(folder)) == ["vue-tsc"]


@pytest.mark.parametrize(
    ("lint", "why"),
    [
        ("cd .. && lesshint", "no folder of the project"),
        ("no-such-linter", "`no-such-linter` is not installed"),
    ],
)
def test_a_step_that_cannot_run_is_named(projects, lint, why):
    [check] = plan_of(with_lint(projects, lint), environ=BARE).not_run
    assert why in check.advice


@pytest.mark.anyio
async def test_a_call_of_a_script_that_does_not_exist_fails(projects):
    async with warm(with_lint(projects, "npm run absent"), "absent") as checker:
        [found] = (await checker.check()).diagnostics
    assert "Missing script" in found.output


def test_a_half_edited_manifest_is_a_failed_checker(projects):
    folder = projects.plain({"package.json": '{"scripts": {"lint": "oxlint",'}, git=False)
    assert "package.json is not valid JSON" in spec_named(folder, "package.json").problem


def test_a_tool_that_breaks_in_detection_fails_alone(projects, monkeypatch):
    monkeypatch.setitem(vars(biome.TOOL), "detect", lambda project: [][0])
    specs = {spec.name: spec for spec in plan_of(with_lint(projects, "oxlint src")).specs}
    assert list(specs) == ["oxlint", "biome"] and "IndexError" in specs["biome"].problem


@pytest.mark.anyio
@pytest.mark.parametrize("lint", ["todo a.css b.css", "todo *.css", "ls *.css | xargs todo"])
async def test_another_step_runs_as_it_is_and_its_output_is_read(projects, lint):
    todo = '#!/bin/sh\n! grep -Hn TODO "$@" | sed "s/:TODO/: error: unfinished/" | grep .\n'
    folder = add_programs(
        with_lint(projects, lint, {"a.css": "", "b.css": ""}), {"node_modules/.bin/todo": todo}
    )
    [name] = planned(folder)
    async with warm(folder, name) as checker:
        assert (await checker.check()).outcome == "complete"
        folder.write({"b.css": "\nTODO\n"})
        assert places(await checker.check()) == ["b.css:2"]


def workspace(projects, root_script, listing="package.json"):
    members = ["packages/*", "!packages/private"]
    files = {
        "package.json": manifest({"lint": root_script}, workspaces=members * (listing == "package.json")),
        ".oxlintrc.json": "{}",
    }
    if listing != "package.json":
        files[listing] = (
            "packages:\n  # ours\n  - 'packages/*'\n  - \"!packages/private\"\ncatalog:\n  x: 1\n"
        )
    for path in ("packages/a", "packages/b", "packages/private", "example"):
        files[f"{path}/package.json"] = manifest({"inspect": "oxlint"}, name=f"@acme/{path[-1]}")
    return projects.plain(files, git=False)


@pytest.mark.parametrize("listing", ["package.json", "pnpm-workspace.yaml"])
@pytest.mark.parametrize(
    "script",
    [
        "turbo run inspect --concurrency 2",
        "turbo inspect --filter=...[main]",
        "nx run-many -t inspect",
        "nx affected --target=inspect",
        "lerna run inspect --stream",
        "lerna exec -- oxlint",
        "pnpm -r --parallel inspect",
        "pnpm run -r inspect",
        "pnpm -r exec oxlint",
        "pnpm --filter './packages/**' run inspect",
        "npm run inspect --workspaces --if-present",
        "npm -w packages/a run inspect && yarn workspace @acme/b inspect",
        "yarn workspaces foreach -A run inspect",
        "yarn workspaces run inspect",
        "bun run --filter '*' inspect",
    ],
)
def test_a_root_script_that_fans_out_gives_each_member_one_checker(projects, script, listing):
    warm_ones = [spec.name for spec in plan_of(workspace(projects, script, listing)).specs if not spec.is_ci]
    assert warm_ones == ["oxlint:packages/a", "oxlint:packages/b"]


def test_fanning_out_to_scripts_that_are_detected_anyway_doubles_nothing(projects):
    folder = workspace(projects, "turbo run lint")
    folder.write({f"packages/{name}/package.json": manifest({"lint": "oxlint"}) for name in "ab"})
    assert list(planned(folder)) == ["oxlint:packages/a", "oxlint:packages/b"]


def test_tasks_that_no_script_describes_are_left_to_detection(projects):
    folder = workspace(projects, "nx run-many -t lint")
    assert list(planned(folder)) == list(planned(folder, ["npm run lint"])) == ["oxlint"]


def test_another_step_depends_on_its_package_and_what_that_needs(projects):
    files = {
        "a/package.json": manifest({"lint": "lesshint x.css"}, dependencies={"b": "workspace:*"}),
        "b/package.json": manifest({}, name="b", devDependencies={"c": "*"}),
        "c/package.json": manifest({}, name="c"),
        "d/package.json": manifest({}, name="d"),
    }
    inputs = spec_named(add_programs(projects.plain(files, git=False), PROGRAMS), "lesshint:a").inputs
    counted = ["a/x.css", "b/src/x.css", "c/x.css", ".lesshintrc"]
    assert inputs.select([*counted, "d/x.css", "docs/x.md"]) == counted


def test_a_filter_narrows_the_members(projects):
    assert list(planned(workspace(projects, "pnpm -r --filter '!@acme/a' inspect"))) == ["oxlint:packages/b"]


PIECES = (
    "npm pnpm yarn bun npx turbo nx lerna run-s concurrently node sh env cd uv run exec workspace workspaces "
    "lint part:* x /(/ -c -r -- --filter -w -m && || | ; & ( ) { } > ' \" $( ` \\ A=b if python"
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("scripts"))


@given(st.lists(st.lists(st.sampled_from(PIECES.split()), max_size=7).map(" ".join), min_size=3, max_size=3))
def test_no_script_breaks_the_splitter_or_gets_a_fix_run_in_the_project(scratch, lines):
    for line in lines:
        scratch.write({"package.json": json.dumps({"scripts": {"lint": f"{line} --fix", "x": line}})})
        project = Project(scratch.root, {"package.json"}, Config(), {})
        for spec in make_plan(project).specs:
            assert spec.problem or spec.access.writes or "--fix" not in " ".join(spec.argv)
