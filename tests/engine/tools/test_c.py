"""C and C++ from compile_commands.json, against the real compiler and clang-tidy."""

import json
import os
import random
import re
import subprocess
import time

import pytest

from lidar_engine.source.tree import list_files
from support.checking import places, plan_of, warm
from support.hook_calls import PATIENT, Hooks
from support.linters import codes, silenced_by
from support.planning import add_programs
from support.toolchains import require, sh

pytestmark = [pytest.mark.anyio, pytest.mark.c]
DATABASE = "build/compile_commands.json"
TWICE, CHANGED = "int twice(int n);\n", "int twice(int n, int m);\n"
CALLER = "#include {}\nint four(void) {{ return twice(2); }}\n"
TIDY = "Checks: '-*,readability-braces-around-statements'\n"


def describe(project, flags="", compiler="gcc"):
    """Writes a database of all its sources, as CMake would."""
    root = project.root
    sources = sorted(path for path in list_files(str(root)) if path.endswith((".c", ".cpp")))
    command = f"{compiler} {flags} -MD -MF a.d -o a.o -c".replace("TOP", str(root))
    entries = [
        {"directory": f"{root}/build", "file": f"{root}/{s}", "command": f"{command} '{root}/{s}'"}
        for s in sources
    ]
    return project.write({DATABASE: json.dumps(entries)})


@pytest.fixture
def make(projects):
    require("gcc")
    return lambda files, *more: describe(projects.plain({".gitignore": "build\n"} | files), *more)


class Counted:
    """The real compiler, behind a script that notes each source file."""

    def __init__(self, projects):
        self.folder = projects.plain({}, git=False)
        self.path, self.log = self.folder.root / "gcc", self.folder.root / "log"
        add_programs(self.folder, {"gcc": f'#!/bin/sh\necho "$@" >> {self.log}\nexec gcc "$@"\n'})

    def take(self):
        text = self.log.read_text() if self.log.exists() else ""
        self.log.write_text("")
        return sorted(re.findall(r"/(\w+\.c) ", text))


async def test_an_edit_compiles_only_the_files_that_it_reaches(projects, make):
    compiler = Counted(projects)
    files = {
        "inc/twice.h": TWICE,
        "inc/all.h": '#include "twice.h"\n',
        "inc/idle.h": "",
        "src/c.c": "int c;\n",
    }
    files |= {"src/a.c": CALLER.format('"twice.h"'), "src/b.c": CALLER.format("<all.h>")}
    project = make(files, "-ITOP/inc -I.", compiler.path)
    time.sleep(0.05)  # so that no folder seems to have changed during the run
    async with warm(project, "cc") as checker:
        run = await checker.check()
        assert (codes(run), compiler.take()) == ([], ["a.c", "b.c", "c.c"])
        assert run.checked == files.keys() - {"inc/idle.h"}
        for edit, errors, compiled in [
            ({"inc/twice.h": CHANGED}, ["src/a.c:2", "src/b.c:2"], ["a.c", "b.c"]),
            ({"inc/idle.h": "broken", "build/a.o": ""}, ["src/a.c:2", "src/b.c:2"], []),
            ({"src/twice.h": TWICE}, ["src/b.c:2"], ["a.c"]),
            ({"src/c.c": "int c = ;\n"}, ["src/b.c:2", "src/c.c:1"], ["c.c"]),
            ({"src/twice.h": None, "src/c.c": None}, ["src/a.c:2", "src/b.c:2"], ["a.c"]),
        ]:
            project.write(edit)
            assert (places(await checker.check()), compiler.take()) == (errors, compiled), edit


@pytest.mark.parametrize(
    ("include", "found", "shadow"),
    [
        ("<twice.h>", "late/twice.h", "early/twice.h"),
        ("<sub/twice.h>", "late/sub/twice.h", "build/made/sub/twice.h"),
        ("<twice.h>", "late/twice.h", "build/twice.h"),
        ("<twice>", "late/twice", "twice"),
        ("NAME", "late/odd/name.txt", "odd/name.txt"),
        ("<stdio.h>\nint twice(int);//", "late/idle.h", "early/stdio.h"),
        ('"late/ask.h"', "late/idle.h", "early/maybe.h"),
    ],
)
async def test_a_new_header_that_shadows_another_is_noticed(make, include, found, shadow):
    ask = f"#if __has_include(<maybe.h>)\n{CHANGED}#else\n{TWICE}#endif\n"
    flags = """-I../early -Imade -I. -ITOP -ITOP/late '-DNAME="odd/name.txt"'"""
    project = make({"a.c": CALLER.format(include), found: TWICE, "late/ask.h": ask}, flags)
    async with warm(project, "cc") as checker:
        assert codes(await checker.check()) == []
        project.write({shadow: CHANGED})
        assert places(await checker.check()) == ["a.c:2"]
        project.write({shadow: None})
        assert codes(await checker.check()) == []


async def test_a_missing_header_hides_the_rest_until_it_is_generated(make):
    project = make({"a b.c": CALLER.format('"all.h"'), "b.c": "int b;\n"}, "-I.")
    project.write({"build/all.h": '#include "made $#.h"\n'})
    async with warm(project, "cc") as checker:
        run = await checker.check()
        assert codes(run) == ["build/all.h:1 fatal"]
        assert run.unreached == run.unstarted == {"a b.c", "build/all.h"}
        project.write({"build/made $#.h": TWICE})
        assert (await checker.check()).outcome == "complete"
        project.write({"build/made $#.h": CHANGED})
        assert codes(await checker.check()) == ["a b.c:2 compile"]


async def test_it_finds_what_the_build_finds_and_writes_nothing(make):
    source = "static void idle(void) {}\nint f(int a) { if (a) return 1; }\n"
    flags = "@flags.rsp -O2 -save-temps --coverage -fstack-usage -Wp,-MMD,b.d -fdiagnostics-format=json"
    project = make({"a.c": source}, flags, "ccache gcc").write(
        {"build/flags.rsp": "-Wall -Werror=return-type"}
    )
    async with warm(project, "cc") as checker:
        run = await checker.check()
        assert codes(run) == ["a.c:1 -Wunused-function", "a.c:2 -Wreturn-type"]
        assert ([each.severity for each in run.diagnostics], run.outcome) == (
            ["warning", "error"],
            "complete",
        )
        project.write({"build/flags.rsp": ""})
        assert codes(await checker.check()) == []
        describe(project, "-fno-such-flag")
        assert "-fno-such-flag" in (await checker.check()).message
    assert sorted(os.listdir(project.root / "build")) == ["compile_commands.json", "flags.rsp"]
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("flags", ["", "-include TOP/twice.h"])
async def test_a_precompiled_header_is_never_read(make, flags):
    project = make({"twice.h": TWICE, "a.c": CALLER.format('"twice.h"')}, flags)
    sh("gcc", "twice.h", cwd=project.root)
    project.write({"twice.h": CHANGED})
    async with warm(project, "cc") as checker:
        assert places(await checker.check()) == ["a.c:2"]


async def test_an_error_in_a_librarys_template_is_told_where_it_is_used(projects, make):
    require("g++")
    library = projects.plain({"lib.h": "template <class T> int size(T t) { return t.size(); }\n"}, git=False)
    files = {"a.cpp": "#include <lib.h>\n\nint n = size(1);\n", "b.cpp": "import std;\n"}
    async with warm(make(files, f"-isystem {library.root}", "g++"), "cc") as checker:
        run = await checker.check()
        assert (places(run), run.checked) == (["a.cpp:3"], {"a.cpp"})


async def test_a_run_that_is_out_of_time_keeps_what_it_found(projects, make):
    slow = add_programs(
        projects.plain({}, git=False),
        {"gcc": '#!/bin/sh\ncase "$*" in *z.c*) sleep 99;; esac\nexec gcc "$@"\n'},
    )
    files = {"a.c": "int a = ;\n", "z.c": "", "lidar-harness.toml": "[checkers.cc]\ntimeout = 6\n"}
    async with warm(make(files, "", slow.root / "gcc"), "cc") as checker:
        run = await checker.check()
        assert (places(run), run.covers("z.c"), "1 file to go" in run.message) == (["a.c:1"], False, True)


async def test_warm_equals_cold_as_headers_come_go_and_change(make):
    chance, names = random.Random(1), ["a.h", "b.h", "sub/a.h", "c"]
    headers = [f"{folder}/{name}" for folder in ("src", "one", "build/two", "three") for name in names]

    def text(name):
        lines = [chance.choice(["#include <%s>", '#include "%s"']) % each for each in chance.sample(names, 2)]
        guard = re.sub(r"\W", "_", name)
        return "\n".join(
            [f"#ifndef {guard}", f"#define {guard}", *lines, f"#warning {chance.random()}", "#endif\n"]
        )

    files = {path: text(path) for path in ("src/x.c", "src/y.c", *headers[-4:])}
    project = make(files, "-ITOP/one -Itwo -ITOP/three")
    answers = set()
    async with warm(project, "cc") as checker:
        for step in range(30):
            path = chance.choice(headers)
            is_removed = (project.root / path).exists() and path not in headers[-4:] and chance.random() < 0.6
            project.write({path: None if is_removed else text(path)})
            argv = ["gcc", "-fsyntax-only", "-Ione", "-Ibuild/two", "-Ithree", "src/x.c", "src/y.c"]
            printed = subprocess.run(argv, cwd=project.root, capture_output=True, text=True).stderr
            cold = frozenset(re.findall(r"warning: (#warning \S+)", printed))
            assert {found.message for found in (await checker.check()).diagnostics} == cold, (step, path)
            answers.add(cold)
    assert len(answers) > 10


def test_since_compiles_the_earlier_tree_and_not_the_one_that_the_database_names(make):
    project = make(
        {"inc/twice.h": TWICE, "a.c": CALLER.format("<twice.h>"), "old.c": "int b = ;\n"}, "-ITOP/inc"
    )
    project.write({"inc/twice.h": CHANGED, "old.c": "int b;\n"})
    done = project.cli("check", "--since", "HEAD", "--format", "json")
    assert [each["file"] for each in json.loads(done.stdout)["errors"]] == ["a.c"], done.stderr


async def test_a_copy_whose_generated_files_lead_to_the_original_fails(projects, make):
    original = make({"twice.h": TWICE, "a.c": CALLER.format('"all.h"')}, "-I.")
    original.write({"build/all.h": f'#include "{original.root}/twice.h"\n'})
    copy = projects.plain({path: original.read(path) for path in ("twice.h", "a.c", "build/all.h", DATABASE)})
    async with warm(copy, "cc") as checker:
        run = await checker.check()
        assert (run.outcome, run.message.endswith(f"leads to {original.root}/twice.h")) == ("failed", True)


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (
            {"CMakeLists.txt": "", "src/CMakeLists.txt": ""},
            "run `cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`",
        ),
        ({"src/meson.build": ""}, "run `meson setup build` in src"),
        ({"Makefile": ""}, "run `bear -- make -B`"),
        ({"compile_commands.json": "[{"}, "compile_commands.json is no compilation database"),
        ({".obj/CMakeCache.txt": "", ".obj/compile_commands.json": "7"}, "is no compilation database"),
        ({"out/build/x/compile_commands.json": "[]"}, "lists no C or C++ file"),
        (
            {DATABASE: '\ufeff[{"directory": "..", "file": "src/a.c", "arguments": ["no-cc"]}]'},
            "no-cc, which",
        ),
    ],
)
def test_a_project_that_cannot_be_compiled_is_named_with_what_to_do(projects, files, advice):
    plan = plan_of(projects.plain(files | {"src/a.c": ""}))
    [check] = plan.not_run
    assert (plan.specs, check.name.partition(":")[0], advice in check.advice) == ((), "cc", True), check


def test_a_c_file_alone_makes_no_c_project(projects):
    plan = plan_of(projects.plain({"Makefile": "", "package.json": "{}", "native/a.c": ""}))
    assert (plan.specs, plan.not_run) == ((), ())


def test_a_hook_tells_of_a_header_that_breaks_its_users_and_names_a_file_that_is_not_listed(make):
    files = {"inc/twice.h": TWICE, "a.c": CALLER.format("<twice.h>"), "lidar-harness.toml": PATIENT}
    agent = Hooks(make(files, "-I. -ITOP/inc")).ready()
    agent.prompt()
    assert "a.c:2" in agent.write("inc/twice.h", CHANGED)
    assert "a.c:2" in agent.refusal()
    assert agent.write("inc/twice.h", TWICE) == ""
    assert "a.c:2" in agent.write("build/twice.h", CHANGED)
    assert "new.c" in agent.write("new.c", "int n;\n")


async def test_clang_tidy_follows_headers_and_its_config(make):
    require("clang-tidy")
    source = '#include "on.h"\n#if ON\nint f(int a) { if (a) return 1; return 2; }\n#endif\n'
    project = make(
        {".clang-tidy": TIDY, "src/on.h": "#define ON 0\n", "src/a.c": source}, "-Werror -Wlogical-op"
    )
    async with warm(project, "clang-tidy") as checker:
        assert codes(await checker.check()) == []
        project.write({"src/on.h": "#define ON 1\n"})
        assert codes(await checker.check()) == ["src/a.c:3 readability-braces-around-statements"]
        project.write({"src/.clang-tidy": TIDY + "WarningsAsErrors: '*'\n"})
        assert [found.severity for found in (await checker.check()).diagnostics] == ["error"]
        project.write({"src/on.h": None})
        run = await checker.check()
        assert (codes(run), run.covers("src/a.c"), "does not compile" in run.message) == ([], False, True)
        project.write({"src/on.h": "", "src/.clang-tidy": "Checks: [\n"})
        run = await checker.check()
        assert (run.outcome, ".clang-tidy" in run.message) == ("failed", True)
    assert os.listdir(project.root / "build") == ["compile_commands.json"]


async def test_what_silences_clang_tidy(make):
    require("clang-tidy")
    source = "int f(int a) {\n  if (a) return 1;\n  return 2;\n}\n"
    wide = "Checks: >\n  -*,\n  readability-braces-*,\n  misc-no-recursion\n"
    project = make({".clang-tidy": wide, "a.c": source})
    async with warm(project, "clang-tidy") as checker:
        for old, new in [("1;", "1; // NOLINT"), ("  if", "  // NOLINTNEXTLINE(readability-*)\n  if")]:
            assert await silenced_by(project, checker, "a.c", source.replace(old, new)) == ["NOLINT"]
        loose = wide.replace("misc", "-readability-*,\n  misc")
        assert await silenced_by(project, checker, ".clang-tidy", loose) == [
            "readability-* added to disabled"
        ]
