import json
import os
import re
import subprocess

import pytest

from lidar_engine.checking.output import Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.process import Finished, run
from lidar_engine.tools import go
from lidar_engine.tools.go.output import LIST_FIELDS, read_packages, read_vet
from support.checking import places, plan_of, unconfined, warm
from support.garble import garbled_results
from support.published import go_module
from support.python_projects import edit_keeping_times
from support.toolchains import require, sh

pytestmark = [pytest.mark.anyio, pytest.mark.go]
SELF_ASSIGNMENT = "func F(n int) { n = n }\n"


@pytest.fixture(autouse=True)
def toolchain():
    require("go")


def module(folder="", name="app", more=""):
    return {os.path.join(folder, "go.mod"): f"module example.test/{name}\n\ngo 1.22\n{more}"}


@pytest.mark.parametrize("code", ["func Later(n interface{}) int", "//go:embed a.go\nvar Text string"])
async def test_what_only_the_compiler_refuses_stands_until_it_is_mended(projects, code):
    project = projects.plain(module() | {"a/a.go": "package a\n", "b/b.go": "package b\n"})
    async with warm(project, "go") as checker:
        await checker.check()
        project.write({"a/a.go": f"package a\n{code}\n"})
        assert subprocess.run(["go", "build", "./..."], cwd=project.root, capture_output=True).returncode
        assert places(await checker.check()) == ["a/a.go:2"]
        project.write({"b/b.go": "package b\nvar N = 1\n"})
        assert places(await checker.check()) == ["a/a.go:2"]
        project.write({"a/a.go": "package a\n"})
        assert places(await checker.check()) == []


async def test_every_compile_error_is_one_entry_and_hides_only_what_depends_on_it(projects):
    thirty = "".join(f'var N{n} int = "x"\n' for n in range(30))
    project = projects.plain(
        module()
        | {
            "a/a.go": f"package a\n{thirty}var N0 = 1\n",
            "a/a_test.go": 'package a\nvar T int = "t"\n',
            "b/b.go": f'package b\nimport _ "example.test/app/a"\n{SELF_ASSIGNMENT}',
            "c/c.go": f"package c\n{SELF_ASSIGNMENT}",
        }
    )
    async with warm(project, "go") as checker:
        result = await checker.check()
    assert places(result) == [*(f"a/a.go:{n}" for n in range(2, 33)), "a/a_test.go:2", "c/c.go:2"]
    assert "other declaration" in result.diagnostics[30].message
    assert result.unreached == {"a/a.go", "a/a_test.go", "b/b.go"}
    assert result.unstarted == {"b/b.go"}
    assert [found.is_first_stage for found in result.diagnostics[-2:]] == [True, False]
    assert project.git("status", "--porcelain", "--ignored") == ""


async def test_a_git_ignored_folder_stays_out(projects):
    files = {
        ".gitignore": "tmp\n",
        "tmp/a.go": 'package a\nvar A int = ""\n',
        "c.go": f"package c\n{SELF_ASSIGNMENT}",
    }
    async with warm(projects.plain(module() | files), "go") as checker:
        result = await checker.check()
    assert (result.outcome, places(result)) == ("complete", ["c.go:2"])


@pytest.mark.parametrize(
    ("text", "line"),
    [("", 1), ('package a\nimport _ "example.test/app/gone"\n', 2), ("package other\n", 1)],
    ids=["empty", "missing import", "two packages"],
)
async def test_a_package_that_does_not_load_hides_no_other(projects, text, line):
    files = {"a/a.go": text, "a/z.go": "package a\n", "c/c.go": f"package c\n{SELF_ASSIGNMENT}"}
    async with warm(projects.plain(module() | files), "go") as checker:
        result = await checker.check()
    assert places(result) == [f"a/a.go:{line}", "c/c.go:2"]
    assert result.covers("c/c.go") and not result.covers("a/z.go")


async def test_an_import_edited_with_size_and_time_kept_is_seen(projects):
    project = projects.plain(module() | {"a.go": 'package app\nimport _ "unsafe"\n'})
    os.utime(project.root / "a.go", (1_700_000_000, 1_700_000_000))
    async with warm(project, "go") as checker:
        assert places(await checker.check()) == []
        edit_keeping_times(project, "a.go", "unsafe", "errors")
        assert places(await checker.check()) == []
        edit_keeping_times(project, "a.go", "errors", "absent")
        assert [d.code for d in (await checker.check()).diagnostics] == ["load"]


async def test_embedded_files_and_replacements_outside_the_project_are_inputs(projects):
    outside = projects.plain(module(name="dep") | {"dep.go": "package dep\nconst N = 1\n"}, git=False)
    uses = f"require example.test/dep v0.0.0\nreplace example.test/dep => {outside.root}\n"
    source = 'package app\nimport (_ "embed"; "example.test/dep")\n'
    source += "//go:embed t/*.txt\nvar S string\nvar N int = dep.N\n"
    project = projects.plain(module(more=uses) | {"a.go": source})
    async with warm(project, "go") as checker:
        assert places(await checker.check()) == ["a.go:3"]
        project.write({"t/one.txt": ""})
        assert places(await checker.check()) == []
        outside.edit("dep.go", "1", '"x"')
        assert places(await checker.check()) == ["a.go:5"]


async def test_in_a_workspace_an_edit_reruns_its_module_and_its_importers(projects):
    project = projects.plain(
        {"go.work": "go 1.22\nuse (\n\t./lib // shared\n\t./app\n)\nuse ./alone\n"}
        | module("lib", "lib")
        | module("app", "app")
        | module("alone", "alone")
        | module("unlisted", "unlisted")
        | module("app/testdata/sample", "sample")
        | {
            "lib/lib.go": "package lib\nconst N = 1\n",
            "app/app.go": 'package app\nimport "example.test/lib"\nvar N int = lib.N\n',
            "alone/alone.go": "package alone\n",
            "unlisted/u.go": f"package u\n{SELF_ASSIGNMENT}",
        }
    )
    assert [spec.name for spec in plan_of(project).specs] == ["go:alone", "go:app", "go:lib", "go:unlisted"]
    async with warm(project, "go:unlisted") as unlisted:
        assert places(await unlisted.check()) == ["unlisted/u.go:2"]
    async with (
        warm(project, "go:lib") as lib,
        warm(project, "go:app") as app,
        warm(project, "go:alone") as alone,
    ):

        async def check_all():
            return [place for checker in (lib, app, alone) for place in places(await checker.check())]

        assert await check_all() == []
        project.edit("lib/lib.go", "1", '"x"')
        assert await check_all() == ["app/app.go:3"]
        project.edit("lib/lib.go", '"x"', "nowhere")
        assert await check_all() == ["lib/lib.go:2"]
        assert (app.last.covers("app/app.go"), alone.runs) == (False, 1)


@pytest.mark.parametrize(
    ("manifest", "cause"), [("modul x\n", "go.mod"), ("module x\ngo 1.99.0\n", "requires go >= 1.99")]
)
async def test_a_broken_manifest_or_a_missing_toolchain_fails(projects, manifest, cause):
    project = projects.plain({"go.mod": manifest, "a.go": "package a\n"})
    async with warm(project, "go", environ=os.environ | {"GOTOOLCHAIN": "auto"}) as checker:
        result = await checker.check()
    assert result.outcome == "failed" and cause in result.message


async def test_a_package_that_was_vetted_as_a_dependency_keeps_its_findings(projects):
    files = {
        "lib/lib.go": f"package lib\n{SELF_ASSIGNMENT}",
        "lib/lib_test.go": "package lib\n",
        "app/app.go": 'package app\nimport _ "example.test/app/lib"\n',
        "only/x_test.go": "package only_test\n",
    }
    project = projects.plain(module() | files)
    sh("go", "vet", "-json", "./app", cwd=project.root)
    async with warm(project, "go") as checker:
        assert places(await checker.check()) == ["lib/lib.go:2"]
        project.write({"lib/lib_test.go": None})
        assert places(await checker.check()) == ["lib/lib.go:2"]


# Gives the first tool that is about to read lib.go another version of it, as an undo and a redo would.
SWAPPING_TOOL = """#!/bin/sh
here=$(dirname "$0")
for last; do :; done
if [ -e "$here/armed" ] && [ "${1##*/}" = "$(cat "$here/armed")" ] &&
    { [ "${last##*/}" = lib.go ] || grep -qs '/lib[.]go"' "$last"; }; then
    rm "$here/armed"
    cp "$SWAPPED" "$here/kept" && echo 'package lib' > "$SWAPPED"
    "$@"
    status=$?
    cp "$here/kept" "$SWAPPED"
    exit $status
fi
exec "$@"
"""


@pytest.mark.parametrize(
    ("tool", "fault", "command"),
    [("vet", SELF_ASSIGNMENT, "go vet ./..."), ("compile", 'var N int = "x"\n', "go build ./app")],
    ids=["vet", "compile, as a dependency"],
)
async def test_an_edit_during_a_run_poisons_neither_our_results_nor_the_users(
    projects, tmp_path, tool, fault, command
):
    files = {
        "lib/lib.go": f"package lib\n{fault}",
        "app/app.go": 'package app\nimport _ "example.test/app/lib"\n',
    }
    project, script = projects.plain(module() | files | unconfined("go")), tmp_path / "swap.sh"
    script.write_text(SWAPPING_TOOL)
    script.chmod(0o755)
    (tmp_path / "armed").write_text(tool)
    environ = os.environ | {"GOFLAGS": f"-toolexec={script}", "SWAPPED": str(project.root / "lib/lib.go")}
    for expected in ([], ["lib/lib.go:2"]):
        async with warm(project, "go", [command], environ) as checker:
            assert places(await checker.run_once()) == expected
    assert (
        "lib.go:2" in subprocess.run(command.split(), cwd=project.root, capture_output=True, text=True).stderr
    )


@pytest.mark.c
async def test_a_header_in_another_folder_reaches_the_package_that_includes_it(projects):
    require("gcc")
    source = 'package app\n// #include "include/a.h"\nimport "C"\nvar N C.int = C.count\n'
    project = projects.plain(module() | {"a.go": source, "include/a.h": "int count;\n"})
    async with warm(project, "go", ["go build ./..."]) as checker:
        assert places(await checker.check()) == []
        project.edit("include/a.h", "int", "double")
        assert places(await checker.check()) == ["a.go:4"]


async def test_a_workspace_above_the_project_is_an_input(projects):
    project = projects.plain(module() | {"a.go": "package a\n"})
    async with warm(project, "go") as checker:
        assert (await checker.check()).outcome == "complete"
        (project.root.parent / "go.work").write_text("nonsense\n")
        assert "go.work" in (await checker.check()).message


async def test_go_mod_is_never_edited(projects):
    project = projects.plain({"go.mod": "module example.test/app\n", "a.go": "package a\n"})
    async with warm(project, "go", environ=os.environ | {"GOFLAGS": "-mod=mod"}) as checker:
        assert (await checker.check()).outcome == "complete"
    assert project.git("status", "--porcelain") == ""


async def test_planted_errors_in_a_real_module_are_those_of_the_native_commands(projects):
    project = projects.plain(go_module("github.com/google/go-cmp@v0.7.0"))

    def native(*words):
        said = subprocess.run(
            ["go", *words, "./..."], cwd=project.root, capture_output=True, text=True
        ).stderr
        return set(re.findall(r"^(\S+\.go:\d+):\d+: ", said, re.MULTILINE))

    async with warm(project, "go") as checker:
        for name in ("cmp/path.go", "cmp/cmpopts/sort.go"):
            project.write({name: project.read(name) + SELF_ASSIGNMENT})
        found = set(places(await checker.check()))
        assert found == native("vet") and len(found) >= 2
        name = "cmp/internal/value/sort.go"
        project.write({name: project.read(name) + 'var A int = "x"\nvar B = nowhere\n'})
        result = await checker.check()
        compiled = {f"{d.file}:{d.line}" for d in result.diagnostics if d.code == "compile"}
        assert compiled == native("build") and len(compiled) == 2


async def test_damaged_output_is_refused_or_well_formed(projects):
    files = {"a/a.go": 'package a\nvar N int = "x"\n', "c/c.go": f"package c\n{SELF_ASSIGNMENT}"}
    root = projects.plain(module() | files).root
    listed = await run(["go", "list", "-e", "-export", f"-json={LIST_FIELDS}", "./a"], cwd=root)
    vetted = await run(["go", "vet", "-json", "./c"], cwd=root)
    readers = [
        (listed, lambda done: [d for package in read_packages(done, str, "go.mod") for d in package.errors]),
        (vetted, lambda done: read_vet(done, str, 1)[0]),
    ]
    for done, read in readers:
        assert read(done)
        for damaged in garbled_results(done):
            try:
                found = read(damaged)
            except Unreadable:
                continue
            assert found and all(d.file and d.line >= 1 and d.column >= 1 for d in found), damaged


def test_vet_before_go_1_26_reports_on_stderr():
    finding = {"app": {"assign": [{"posn": "a.go:2:17", "message": "self-assignment"}]}}
    said = "# other\n{}\n# app\n" + json.dumps(finding, indent="\t") + "\n"
    [found], _ = read_vet(Finished(0, b"", said.encode()), str, 2)
    assert (found.file, found.line, found.code) == ("a.go", 2, "assign")


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("go vet -vettool ./evil -fix --tags a,b ./...", "go vet -tags=a,b ./..."),
        ("go build -o out -toolexec=evil -mod=mod ./cmd", "go build ./cmd"),
        ("go run .", None),
        ("go vet -overlay x", None),
    ],
)
def test_a_command_keeps_only_the_flags_that_check(tmp_path, command, label):
    specs = go.TOOL.from_command(Project(tmp_path, [], Config(), {}), "", command.split())
    assert (specs and specs[0].label) == label


def test_a_missing_go_is_named(projects):
    [spec] = plan_of(projects.plain(module()), environ={"PATH": "/nowhere"}).specs
    assert "go is not on PATH" in spec.problem


async def test_only_a_package_in_which_vet_stops_is_compiled(projects, tmp_path):
    script, log = tmp_path / "note.sh", tmp_path / "log"
    script.write_text(f'#!/bin/sh\n[ "$2" = -V=full ] || echo "${{1##*/}}" >> {log}\nexec "$@"\n')
    script.chmod(0o755)
    project = projects.plain(module() | unconfined("go") | {"a.go": "package app\n"})
    async with warm(project, "go", environ=os.environ | {"GOFLAGS": f"-toolexec={script}"}) as checker:
        await checker.check()
        log.write_text("")
        project.write({"a.go": f"package app\n{SELF_ASSIGNMENT}"})
        assert places(await checker.check()) == ["a.go:2"]
        assert log.read_text().split() == ["vet"]
        log.write_text("")
        project.write({"b/b.go": "package b\nvar A = nowhere\nvar B = neither\n"})
        assert places(await checker.check()) == ["a.go:2", "b/b.go:2", "b/b.go:3"]
        assert log.read_text().split() == ["vet", "compile"]


def test_a_build_in_ci_is_run_since_vet_does_not_compile_every_package(projects):
    steps = "      - run: go vet ./...\n      - run: go build ./...\n"
    workflow = f"on: push\njobs:\n  check:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    project = projects.plain(module() | {"a.go": "package a\n", ".github/workflows/ci.yml": workflow})
    moments = {spec.label: spec.when for spec in plan_of(project).specs}
    assert moments == {"go vet ./...": "edit", "go build ./...": "stop"}
