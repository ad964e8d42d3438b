"""Runs each file in `cases/`. At every step, its marks, the warm checker and the cold command must agree."""

import os
from pathlib import Path

import pytest

from support.case_tools import TOOLS, run_cold
from support.cases import read_case
from support.checking import warm

pytestmark = pytest.mark.anyio
CASES = Path(__file__).with_name("cases")


def all_cases():
    for path in sorted(CASES.rglob("*.txt")):
        case = read_case(path.read_text())
        for name in case.settings["tools"].split():
            tool = TOOLS[name]
            marks = [getattr(pytest.mark, tool.mark)] if tool.mark else []
            yield pytest.param(case, tool, marks=marks, id=f"{path.parent.name}/{path.stem}-{name}")


@pytest.mark.parametrize(("case", "tool"), list(all_cases()))
async def test_case(projects, case, tool):
    await run_case(projects, case, tool)


async def run_case(projects, case, tool):
    settings, environ = case.settings, tool.environ()
    project = projects.plain(tool.files() | case.steps[0].writes)
    commands = [settings["command"]] if "command" in settings else None
    cold_command = settings.get("cold") or settings.get("command") or tool.cold
    async with warm(project, settings.get("checker", tool.checker), commands, environ) as checker:
        folder = project.root / checker.spec.folder
        for step in case.steps:
            print(f"step {step.title}")  # pytest shows this beside a failure
            if step is not case.steps[0]:
                project.write(step.writes)
            files, runs = files_of(project), checker.runs
            run = await checker.check()
            assert files_of(project) == files, "the checker wrote in the project"
            if step.settings.get("runs") == "no":
                assert checker.runs == runs, "the edits started a run"
            done = run_cold(project, folder, f"{cold_command} {tool.flags}", environ)
            if run.outcome == "failed":
                assert done.returncode, f"the cold command passes, where ours failed: {run.message}"
            else:
                assert_as_cold(set(tool.rows(run)), set(tool.read(project, folder, done)))
                assert run.diagnostics or not done.returncode, f"the cold command fails: {done}"
            assert_as_marked(run, step)


def assert_as_cold(ours, theirs):
    assert ours == theirs, f"warm differs from cold: extra {ours - theirs}, missed {theirs - ours}"


def assert_as_marked(run, step):
    if "fails" in step.settings:
        assert run.outcome == "failed" and step.settings["fails"] in run.message, run
        return
    unreached = {path.removesuffix("*") for path in step.settings.get("unreached", "").split()}
    outcome = "partial" if unreached else "complete"
    assert (run.outcome, run.unreached - run.reached) == (outcome, unreached), run.message
    if "checked" in step.settings:
        assert run.checked == set(step.settings["checked"].split())
    unmarked = list(run.diagnostics)
    for mark in step.marks:
        fitting = next(filter(mark.fits, unmarked), None)
        assert fitting is not None, f"no error fits {mark}, among {unmarked}"
        unmarked.remove(fitting)
    assert not unmarked, f"no mark for {unmarked}"


def files_of(project):
    """Each file outside .git, with the time at which it was written."""
    found = {}
    for folder, folders, names in os.walk(project.root):
        folders[:] = [name for name in folders if name != ".git"]
        for name in names:
            found[folder, name] = os.lstat(f"{folder}/{name}").st_mtime_ns
    return found


SAMPLE = "tools: ruff\n#### ruff.toml\nlint.select = ['F']\n#### a.py\nimport os\n^^^ F401\n"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("^^^ F401\n", "", "no mark for"),
        ("F401", "F821", "no error fits"),
        ("F401", "warning F401", "no error fits"),
        ("F401", 'F401 "other words"', "no error fits"),
        ("F401\n", "F401\n==== 2. Edit\nruns: no\n#### a.py\n", "started a run"),
        ("ruff\n", "ruff\ncold: ruff check --no-cache --select=W\n", "warm differs from cold"),
        ("ruff\n", "ruff\nunreached: a.py\n", "partial"),
    ],
)
async def test_a_case_that_is_wrong_fails(projects, old, new, complaint):
    with pytest.raises(AssertionError, match=complaint):
        await run_case(projects, read_case(SAMPLE.replace(old, new, 1)), TOOLS["ruff"])


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ("^^^ F401 in 2\n", "names a step that the case lacks"),
        ("^^^ F401 F402\n", "is no mark"),
        ("==== 3. Edit\n", "should have the number 2"),
        ("==== 2. Edit\nunreachd: a.py\n", "none of the settings"),
        ("==== 2. Edit\n#### edit a.py\n-sys\n+re\n", "exactly once"),
    ],
)
def test_a_slip_in_a_case_is_named(more, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_case(SAMPLE + more)
