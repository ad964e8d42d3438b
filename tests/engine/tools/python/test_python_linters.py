"""flake8 and pylint, against the real programs."""

import pytest

from support.checking import plan_of, warm
from support.differential import assert_warm_equals_cold
from support.linters import codes, python_linters, silenced_by
from support.planning import BARE
from support.subjects.linters import SUBJECTS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
UNUSED = "import os\n"
PYLINTRC = "[MAIN]\nignore = old\n[MESSAGES CONTROL]\ndisable = C\n"


@pytest.fixture
def make(projects):
    return lambda files: projects.plain(files | {".venv": python_linters()})


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("flake8", {".flake8": "\ufeff[flake8]\r\n"}),
        ("flake8", {"setup.cfg": "[metadata]\n", "tox.ini": "[flake8]\n"}),
        ("pylint", {".pylintrc": ""}),
        ("pylint", {"pyproject.toml": "[tool.pylint.main]\n"}),
        ("pylint", {"setup.cfg": "[metadata]\n", "tox.ini": "[pylint.main]\n"}),
    ],
)
def test_one_that_is_configured_and_not_installed_is_not_run(projects, name, files):
    plan = plan_of(projects.plain(files), environ=BARE)
    assert name not in [spec.name for spec in plan.specs]
    assert [(each.name, f"pip install {name}" in each.advice) for each in plan.not_run] == [(name, True)]


async def test_flake8_lints_what_its_settings_take_in_and_git_does_not_ignore(make):
    settings = (
        "[flake8]\nextend_exclude = old, ./src/made\nshow-source = true\ncount = true\nformat = pylint\n"
    )
    left_out = dict.fromkeys(["old/a.py", "src/old/b.py", "src/made/c.py", "scratch/d.py", "e.pyi"], UNUSED)
    own = {"-a.py": UNUSED, "made/b c.py": UNUSED, "fine.py": ""}
    project = make({"tox.ini": settings, ".gitignore": ".venv\nscratch\n"} | left_out | own)
    async with warm(project, "flake8") as checker:
        run = await checker.check()
        assert (codes(run), run.checked) == (["-a.py:1 F401", "made/b c.py:1 F401"], set(own))
        project.write({"fine.py": "def f(:\n", "-a.py": ""})
        run = await checker.check()
        assert (codes(run), run.unreached) == (["fine.py:1 E999", "made/b c.py:1 F401"], {"fine.py"})
    project.write({"fine.py": None, ".gitignore": ".venv\n"})
    async with warm(project, "flake8") as checker:  # that makes a new plan
        assert codes(await checker.check()) == ["made/b c.py:1 F401", "scratch/d.py:1 F401"]
        project.write({"tox.ini": settings + "max-line-length = many\n"})
        assert (await checker.check()).outcome == "failed"
    assert project.git("status", "--short", "--ignored", "--", "*.txt", "*cache*") == ""


async def test_what_silences_flake8(make):
    project = make({".flake8": "[flake8]\n", "a.py": UNUSED})
    async with warm(project, "flake8") as checker:
        assert await silenced_by(project, checker, "a.py", "import os  # noqa: F401\n") == ["# noqa"]
        loose = "[flake8]\nextend-ignore = F4\n"
        assert await silenced_by(project, checker, ".flake8", loose) == ["F4 added to extend-ignore"]


async def test_pylint_follows_imports_and_writes_nothing(make):
    settings = PYLINTRC + "[REPORTS]\noutput-format = colorized,json:report.json\nreports = y\nnone = 1\n"
    files = {
        "pkg/__init__.py": "",
        "pkg/tax.py": "def rate(a):\n    return a\n",
        "pkg/old/__init__.py": UNUSED,
    }
    files |= {"pkg/data/loose.py": UNUSED, "bill.py": "from pkg.tax import rate\n\nrate(1)\n"}
    project = make(files | {".pylintrc": settings})
    async with warm(project, "pylint") as checker:
        run = await checker.check()
        assert codes(run) == [".pylintrc:1 E0015"]
        assert run.checked == {"bill.py", "pkg/__init__.py", "pkg/tax.py"}
        assert project.git("status", "--short", "--ignored") == "!! .venv"
        project.write({".pylintrc": PYLINTRC, "pkg/tax.py": "def rate():\n    return 1\n"})
        [found] = (await checker.check()).diagnostics
        assert (found.file, found.line, found.column, found.severity) == ("bill.py", 3, 1, "error")
        assert found.message.endswith("(too-many-function-args)")
        project.write({"pkg/tax.py": "def rate(:\n"})
        assert "pkg/tax.py" in (await checker.check()).unreached


async def test_pylint_notices_what_it_imports_from_beyond_its_inputs(projects):
    settings = "[tool.pylint.main]\nfail-under = 5\ndisable = ['C']\nignore-paths = ['^made/.*']\n"
    files = {"pyproject.toml": settings, "a.py": "import os\nfrom build.tax import RATE\n\nprint(RATE)\n"}
    files |= {".gitignore": ".venv\nbuild\n", "build/tax.py": "RATE = 1\n", "made/b.py": UNUSED}
    project = projects.plain(files | {".venv": python_linters()})
    async with warm(project, "pylint") as checker:
        run = await checker.check()
        assert ([(each.code, each.severity) for each in run.diagnostics], run.checked) == (
            [("W0611", "warning")],
            {"a.py"},
        )
        project.write({"build/tax.py": "LEVY = 1\n"})
        assert codes(await checker.check()) == ["a.py:1 W0611", "a.py:2 E0611"]


async def test_what_silences_pylint(make):
    code = "def f():\n    pass\n\n\ndef g():\n    print(1)\n    idle = 1\n"
    project = make({".pylintrc": PYLINTRC, "a.py": code})
    in_block = code.replace("    print", "    # pylint: disable=unused-variable\n    print")
    async with warm(project, "pylint") as checker:
        assert await silenced_by(project, checker, "a.py", in_block) == ["# pylint: disable"]
        loose = PYLINTRC.replace("= C", "= C,\n  unused-variable")
        assert await silenced_by(project, checker, ".pylintrc", loose) == ["unused-variable added to disable"]


async def test_warm_flake8_equals_cold(projects):
    await assert_warm_equals_cold(projects, SUBJECTS["flake8-itsdangerous"], 8)
