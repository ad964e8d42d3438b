"""dmypy and gopls, beside the real mypy and go. The resident javac is in jvm/test_first_errors.py."""

import os
import signal
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio
import psutil
import pytest

from lidar_engine.checking import quick_route
from lidar_engine.checking.checker import Job
from lidar_engine.tools.go import gopls
from lidar_engine.tools.go.checker import GoChecker
from lidar_engine.tools.mypy.checker import MypyChecker
from support.checking import places, warm
from support.projects import is_alive
from support.python_projects import edit_keeping_times
from support.toolchains import require

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PYTHON = {
    "mypy.ini": "[mypy]\nfiles = .\nstrict = true\n",
    "lib.py": "def area(side: int) -> int:\n    return side\n",
    "app.py": "from lib import area\n\nn: int = area(123)\n",
    **{f"idle{number}.py": "" for number in range(4)},
}
GO = {
    "go.mod": "module example.test/app\n\ngo 1.22\n",
    "a/lib.go": "package a\n\nfunc area(side int) int { return side }\n",
    "a/use.go": "package a\n\nvar N = area(1)\n",
}
# Only dmypy's process finds fault with a call of `area`.
DISSENTING_PLUGIN = """import sys
from mypy.plugin import Plugin

def dissent(context):
    context.api.fail(f"only dmypy minds line {context.context.line}", context.context)
    return context.default_return_type

class Dissenting(Plugin):
    def get_function_hook(self, name):
        return dissent if name == "lib.area" and "fine_grained" in sys.argv[0] else None

def plugin(version):
    return Dissenting
"""


@asynccontextmanager
async def held_back(monkeypatch, project, name):
    """Gives a checker after its first run, and a check whose exact run starts only after the first errors."""
    kind = {"mypy": MypyChecker, "go": GoChecker}[name]
    check_exactly, patience = kind._check_exactly, []

    async def check_later(self, job):
        with anyio.move_on_after(patience.pop() if patience else 0):
            while not checker.early:
                await anyio.sleep(0.02)
        return await check_exactly(self, job)

    async def first_errors(seconds=90):
        checker.early.clear()
        patience.append(seconds)
        await checker.check()
        return checker.early[-1].diagnostics if checker.early else ()

    monkeypatch.setattr(kind, "_check_exactly", check_later)
    async with warm(project, name) as checker:
        await checker.check()
        yield checker, first_errors


def dmypy_pids(checker):
    pids = checker.runner.resident_pids()
    return [pid for pid in pids if "fork_server" not in " ".join(psutil.Process(pid).cmdline())]


async def test_the_first_errors_from_dmypy_are_mypys_own(projects, monkeypatch):
    project = projects.python(PYTHON)
    async with held_back(monkeypatch, project, "mypy") as (checker, first_errors):
        [dmypy] = dmypy_pids(checker)
        project.write({"new.py": 'a: int = ""  # type: ignore[assignment]\nreveal_type(a)\ndef f(): ...\n'})
        await first_errors(0)  # dmypy is still loading, and must outlive the request
        await until_idle(dmypy)
        project.edit("lib.py", "side: int", "side: bool")
        assert await first_errors() == checker.last.diagnostics
        assert places(checker.last) == ["app.py:3", "new.py:3"]
        edit_keeping_times(project, "app.py", "123", '"x"')
        assert await first_errors() == checker.last.diagnostics
        project.write({"app.py": "def broken(:\n"})
        assert await first_errors() == checker.last.diagnostics
        assert dmypy_pids(checker) == [dmypy]
        project.write({"app.py": PYTHON["app.py"], "lib.py": None})
        await checker.check()
        assert not is_alive(dmypy)
        [dmypy] = dmypy_pids(checker)
    assert not is_alive(dmypy)
    assert "cache" not in project.git("status", "--porcelain", "--ignored")


async def test_an_error_that_was_withdrawn_is_not_told_again_and_three_retire_the_route(
    projects, monkeypatch
):
    config = {"mypy.ini": "[mypy]\nfiles = .\nplugins = dissent.py\nexclude = dissent\n"}
    project = projects.python(PYTHON | config | {"dissent.py": DISSENTING_PLUGIN})
    async with held_back(monkeypatch, project, "mypy") as (checker, first_errors):
        for line in (4, 5, 6):
            await until_idle(*dmypy_pids(checker))
            project.write({"app.py": project.read("app.py") + "area(1)\n"})
            assert [found.line for found in await first_errors()] == [line]
            assert places(checker.last) == []
            project.write({"idle0.py": f"# {line}\n"})
            assert await first_errors(0) == ()
        assert dmypy_pids(checker) == []


async def until_idle(pid):
    process = psutil.Process(pid)
    idle_looks = 0
    with anyio.fail_after(90):
        while idle_looks < 10:
            idle_looks = idle_looks + 1 if process.status() == psutil.STATUS_SLEEPING else 0
            await anyio.sleep(0.02)


async def test_a_route_that_hangs_or_dies_costs_no_answer_and_is_replaced(projects, monkeypatch):
    monkeypatch.setattr(quick_route, "_PATIENCE_SECONDS", 0)
    project = projects.python(PYTHON)
    async with warm(project, "mypy") as checker:
        await checker.check()
        [hanging] = dmypy_pids(checker)
        os.kill(hanging, signal.SIGSTOP)
        for line in range(1, 5):
            assert dmypy_pids(checker) == [hanging]
            project.write({"idle0.py": "\n" * (line - 1) + "nowhere\n"})
            assert places(await checker.check()) == [f"idle0.py:{line}"]
        [dying] = dmypy_pids(checker)
        assert not is_alive(hanging) and not checker.early
        os.kill(dying, signal.SIGKILL)
        project.write({"idle0.py": ""})
        assert places(await checker.check()) == []


@pytest.mark.parametrize("name", ["mypy", pytest.param("go", marks=pytest.mark.go)])
async def test_a_single_check_starts_no_quick_route(projects, name):
    if name == "go":
        require("gopls")
    project = projects.plain(GO) if name == "go" else projects.python(PYTHON)
    async with warm(project, name) as checker:
        snapshot = dict.fromkeys(checker.spec.inputs.select([*GO, *PYTHON]), "")
        run = await checker.runner.run(Job(snapshot, None, True, os.environ))
        assert (run.outcome, checker.runner.resident_pids()) == ("complete", [])


@pytest.mark.go
async def test_the_first_errors_from_gopls_are_the_compilers_own(projects, monkeypatch):
    require("gopls")
    project = projects.plain(GO)
    async with held_back(monkeypatch, project, "go") as (checker, first_errors):
        [server] = checker.runner.resident_pids()
        project.write({"a/new.go": 'package a\n\nvar größe, B = "𝄞", nowhere\n'})
        assert await first_errors() == checker.last.diagnostics
        assert places(checker.last) == ["a/new.go:3"]
        project.write({"a/new.go": None, "a/lib.go": GO["a/lib.go"].replace("side int", "side, n int")})
        [first], [exact] = await first_errors(), checker.last.diagnostics
        # The two point at different ends of a call's arguments.
        assert replace(first, column=exact.column) == exact and exact.file == "a/use.go"
        # gopls has its own words for a syntax error, and then misses `area` in use.go.
        project.write(
            {"a/lib.go": "package a\n\nfunc first() {\n\nfunc area(side int) int { return side }\n"}
        )
        assert await first_errors(2) == () and places(checker.last)
        project.write(GO)
        await checker.check()
        project.write({"a/b_plan9.go": "package a\n\nvar B = nowhere\n"})
        assert await first_errors(2) == () == checker.last.diagnostics
        assert checker.runner.resident_pids() == [server]
    assert not is_alive(server)
    assert project.git("status", "--porcelain", "--ignored").split() == ["??", "a/b_plan9.go"]


@pytest.mark.go
async def test_gopls_leaves_a_short_run_alone_if_nobody_wants_early_errors(projects, monkeypatch):
    require("gopls")
    project = projects.plain(GO)
    async with held_back(monkeypatch, project, "go") as (checker, first_errors):
        project.edit("a/use.go", "1", "one")
        assert await first_errors()
        checker.want_only_whole_results()
        project.edit("a/use.go", "one", "two")
        assert await first_errors(1) == () and places(checker.last) == ["a/use.go:3"]


@pytest.mark.go
async def test_vet_is_left_out_only_where_gopls_sees_an_edit_break_all_that_it_reaches(projects, monkeypatch):
    require("gopls")
    printing = 'package {}\n\nimport "fmt"\n\nvar S = fmt.Sprintf("%d", {})\n'.format
    project = projects.plain(GO | {"b/b.go": printing("b", '""'), "c/c.go": printing("c", 1)})
    verbs, run = [], GoChecker._run

    async def noting(self, job, verb, *words):
        verbs.append(verb)
        return await run(self, job, verb, *words)

    monkeypatch.setattr(GoChecker, "_run", noting)
    monkeypatch.setattr(gopls, "_HEAD_START", 200)
    steps = [
        ({"a/use.go": "package a\n\nvar N = one\nvar M = two\n"}, ["list"], "a/use.go:3 a/use.go:4 b/b.go:5"),
        (
            {"a/use.go": "package a\n\nvar N = one\n", "c/c.go": printing("c", '""')},
            ["list", "vet"],
            "a/use.go:3 b/b.go:5 c/c.go:5",
        ),
        ({"a/use.go": GO["a/use.go"]}, ["list", "vet"], "b/b.go:5 c/c.go:5"),
    ]
    async with warm(project, "go") as checker:
        await checker.check()
        project.edit("a/use.go", "1", "2")
        await checker.check()
        for files, commands, errors in steps:
            verbs.clear()
            project.write(files)
            assert sorted(places(await checker.check())) == errors.split()
            assert sorted(verbs) == commands


@pytest.mark.go
async def test_go_is_checked_without_gopls(projects):
    environ = os.environ | {"PATH": os.path.dirname(os.path.realpath(require("go"))), "GOBIN": "/nowhere"}
    project = projects.plain(GO)
    async with warm(project, "go", environ=environ) as checker:
        await checker.check()
        project.edit("a/use.go", "1", "nowhere")
        assert (places(await checker.check()), checker.runner.resident_pids()) == (["a/use.go:3"], [])
