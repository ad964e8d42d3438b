"""Which commands an edit of Go costs, and its first errors beside those of the real go."""

import pytest

from lidar_engine.tools.go.checker import GoChecker
from lidar_engine.tools.go.sources import head_of
from support.checking import places, warm
from support.differential import assert_warm_equals_cold
from support.subjects.go import SUBJECTS
from support.toolchains import require

pytestmark = [pytest.mark.anyio, pytest.mark.go]

PRINTING = 'package {}\n\nimport "fmt"\n\nvar S = fmt.Sprintf("%d", {})\n'.format
APP = {
    "go.mod": "module example.test/app\n\ngo 1.21\n",
    "main.go": 'package main\n\nimport "example.test/app/a"\n\nfunc main() { _ = a.N }\n',
    "a/lib.go": "package a\n\nfunc area(side int) int { return side }\n",
    "a/use.go": "package a\n\nvar N = area(1)\n",
    "a/inner_test.go": "package a\n\nvar Area = area\n",
    "a/outer_test.go": 'package a_test\n\nimport "example.test/app/a"\n\nvar _ = a.Area(1)\n',
    "b/b.go": PRINTING("b", '""'),
    "c/c.go": PRINTING("c", 1),
}


@pytest.fixture(autouse=True)
def toolchain():
    require("go")


@pytest.fixture
def verbs(monkeypatch):
    """The go commands that the checker has run."""
    noted, run = [], GoChecker._run

    async def noting(self, job, verb, *words):
        noted.append(verb)
        return await run(self, job, verb, *words)

    monkeypatch.setattr(GoChecker, "_run", noting)
    return noted


async def first_errors(checker, project, files):
    checker.early.clear()
    project.write(files)
    await checker.check()
    return checker.early[-1].diagnostics if checker.early else ()


def compile_errors(checker):
    return tuple(found for found in checker.last.diagnostics if found.code == "compile")


async def test_the_first_errors_are_those_of_the_go_command(projects):
    project = projects.plain(APP)
    edits = [
        {"a/new.go": 'package a\n\nvar größe, B = "𝄞", nowhere\n'},
        {"a/new_name.go": "//go:build !plan9\n\npackage a\n\nvar B = nowhere\n"},
        {"a/new_test.go": "package a\n\nvar _ = Area(nowhere)\n"},
        {"a/new_test.go": "package a_test\n\nvar _ = area\n"},
        {"a/lib.go": None, "a/use.go": APP["a/use.go"] + "\n", "a/inner_test.go": "package a\n"},
        {"a/lib.go": APP["a/lib.go"] + "\nvar N = 2\n"},
        {"main.go": APP["main.go"] + "\nfunc main() {}\n"},
        {"a/use.go": 'package a\n\nimport "fmt"\n\nvar N = 1\n'},
        {"a/use.go": APP["a/use.go"] + "\nfunc f() { for range 3 {} }\n"},
        {"a/inner_test.go": "package a\n\nvar Area = area\nvar _ = volume\n"},
        {"a/outer_test.go": APP["a/outer_test.go"].replace("(1)", '("1")')},
        {"b/b.go": PRINTING("b", "one"), "c/c.go": PRINTING("c", "two")},
    ]
    async with warm(project, "go") as checker:
        await checker.check()
        for files in edits:
            await checker.runner.use_pause()
            assert await first_errors(checker, project, files) == compile_errors(checker) != ()
            assert await first_errors(checker, project, {path: APP.get(path) for path in files}) == ()
        assert checker.runner.resident_pids() == []
    assert project.git("status", "--porcelain", "--ignored") == ""


async def test_no_first_error_is_told_that_go_might_not_confirm(projects):
    project = projects.plain(APP)
    using_m = {"main.go": APP["main.go"].replace("a.N", "a.M")}
    edits = [
        {"a/b_plan9.go": "package a\n\nvar B = nowhere\n"},
        {"a/b.go": "//go:build ignore\n\npackage a\n\nvar B = nowhere\n"},
        {"a/use.go": 'package a\n\nimport "container/ring"\n\nvar N = ring.New(1)\n'},
        {"a/use.go": "package a\n\nimport (\n\nvar N = 1\n"},
        {"a/use.go": "package other\n\nvar N = 1\n"},
        {"c/c.go": PRINTING("renamed", 1)},
        {"a/lib.go": None, "a/moved.go": APP["a/lib.go"], "a/use.go": APP["a/use.go"] + "\n"},
        {"a/use.go": APP["a/use.go"] + "var M = 1\n", **using_m},
    ]
    async with warm(project, "go") as checker:
        await checker.check()
        for files in edits:
            await checker.runner.use_pause()
            assert await first_errors(checker, project, files) == ()
            await first_errors(checker, project, {path: APP.get(path) for path in files})
        # With no pause between two edits, the archive of `a` is out of date.
        await checker.runner.use_pause()
        await first_errors(checker, project, {"a/use.go": APP["a/use.go"] + "var M = 1\n"})
        assert await first_errors(checker, project, using_m) == () == compile_errors(checker)
        await checker.runner.use_pause()
        assert await first_errors(checker, project, {"main.go": using_m["main.go"] + "var _ = a.O\n"})


async def test_an_edit_costs_only_the_commands_that_it_needs(projects, verbs):
    project = projects.plain(APP)
    steps = [
        ({"a/use.go": "package a\n\nvar N = 2\n"}, "vet", "b/b.go:5"),
        ({"a/use.go": PRINTING("a", 1) + "var N = 2\n"}, "list vet", "b/b.go:5"),
        ({"a/use.go": "package a\n\nvar N = one\nvar M = two\n"}, "list", "a/use.go:3 a/use.go:4 b/b.go:5"),
        (
            {"a/use.go": "package a\n\nvar N = one\n", "c/c.go": PRINTING("c", '""')},
            "list vet",
            "a/use.go:3 b/b.go:5 c/c.go:5",
        ),
        ({"a/use.go": APP["a/use.go"]}, "list vet", "b/b.go:5 c/c.go:5"),
        ({"c/c.go": APP["c/c.go"]}, "vet", "b/b.go:5"),
        ({"a/inner_test.go": "package a\n\nvar Area = one\n"}, "list", "a/inner_test.go:3 b/b.go:5"),
        ({"c/c.go": PRINTING("c", "two")}, "list", "a/inner_test.go:3 b/b.go:5 c/c.go:5"),
    ]
    async with warm(project, "go") as checker:
        await checker.check()
        for files, commands, errors in steps:
            await checker.runner.use_pause()
            verbs.clear()
            project.write(files)
            assert sorted(places(await checker.check())) == errors.split()
            assert sorted(verbs) == commands.split()


async def test_a_test_that_does_not_load_is_one_error_though_its_package_is_cached(projects):
    project = projects.plain(APP | {"b/b.go": "package b\n"})
    async with warm(project, "go") as checker:
        await checker.check()
        project.write({"a/outer_test.go": 'package a_test\n\nimport (\n\t"log"\n\t"o s"\n)\n'})
        result = await checker.check()
        assert (result.outcome, places(result)) == ("partial", ["a/outer_test.go:5"])


async def test_a_new_import_from_outside_the_project_becomes_an_input(projects):
    outside = projects.plain({"go.mod": "module example.test/far\n\ngo 1.21\n", "x/x.go": "package x\n"})
    manifest = f"require example.test/far v0.0.0\nreplace example.test/far => {outside.root}\n"
    project = projects.plain(APP | {"go.mod": APP["go.mod"] + manifest, "b/b.go": "package b\n"})
    async with warm(project, "go") as checker:
        await checker.check()
        project.write({"a/use.go": 'package a\n\n/*\nfunc\n*/\nimport _ "example.test/far/x"\n\nvar N = 1\n'})
        assert places(await checker.check()) == []
        outside.write({"x/x.go": "package x\n\nvar X = nowhere\n"})
        assert (await checker.check()).outcome != "complete"


@pytest.mark.parametrize(
    "head",
    [
        "package a\n",
        '//go:build linux\n\n/*\nfunc f()\n*/\npackage variables\n\nimport (\n\t. "type"; funcs `a`\n)\n',
    ],
)
def test_a_head_ends_at_the_first_declaration(head):
    assert head_of(head) == head == head_of(f"{head}var N = 1\n")
    assert head_of(f'{head}import "unclosed\n') is None


async def test_warm_equals_cold(projects):
    await assert_warm_equals_cold(projects, SUBJECTS["go"], 6)
