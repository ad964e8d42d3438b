"""ty's language server must say what its command says, or give way to it."""

import json
import sys

import pytest

from lidar_engine.checking.checker import Job
from support.checking import places, warm
from support.python_projects import BAD, GOOD, make_environment, native, positions, tools, with_tool

pytestmark = pytest.mark.anyio
CONFIG = {"pyproject.toml": "[tool.ty]\n"}
# Passes the real server's frames on, but for one replacement in each while the file `fault` names it.
RELAY = """#!{python}
import json, os, subprocess, sys
if sys.argv[1] != "server":
    os.execv({ty!r}, [{ty!r}, *sys.argv[1:]])
output = subprocess.Popen([{ty!r}, "server"], stdout=subprocess.PIPE).stdout
while header := output.readline():
    body = output.read(int(header.split()[1]) + 2)[2:]
    if os.path.exists("fault"):
        body = body.replace(*(text.encode() for text in json.load(open("fault"))))
    os.write(1, b"Content-Length: %d\\r\\n\\r\\n%b" % (len(body), body))
"""


def relayed(projects, source):
    project = projects.plain(CONFIG | {"app.py": source})
    make_environment(project)
    project.write({".venv/bin/ty": RELAY.format(python=sys.executable, ty=str(tools("ty") / "bin/ty"))})
    (project.root / ".venv/bin/ty").chmod(0o755)
    return project


async def test_files_as_people_save_them_read_as_they_do_to_the_command(projects):
    name = "a b/é #1%.py"
    project = projects.plain(CONFIG | {name: b"\xef\xbb\xbf" + BAD.encode(), "other.py": GOOD})
    texts = [
        "\ufeffx: int = ''\r\ny: str = 1\r\n",
        "print('😀', nowhere)\nreveal_type(1)\nimport missing\n",
        "print(1,  nowhere)\n",
        "print(1,\n nowhere)\n",
        "def (\n",
    ]
    async with (
        warm(project, "ty", environ=with_tool("ty")) as ty,
        warm(project, "ty", environ=ty.environ) as once,
    ):
        await ty.check()
        [pid] = ty.runner.resident_pids()
        for text in texts:
            project.write({name: text.encode()})
            served, cold = await ty.check(), await once.runner.run(Job({}, None, True, ty.environ))
            assert (served.diagnostics, served.unreached) == (cold.diagnostics, cold.unreached)
            assert served.diagnostics and served.checked == cold.checked
        assert ty.runner.resident_pids() == [pid]
        project.write({name: b"\xff\n"})
        assert [found.code for found in (await ty.check()).diagnostics] == ["io"]


async def test_notebooks_and_excluded_files_are_left_to_the_command(projects):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": ["from app import count\n", "n: int = count\n"]}]
    notebook = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    settings = {"pyproject.toml": "[tool.ty.src]\nexclude = ['old.py']\n"}
    project = projects.plain(settings | {"app.py": GOOD, "old.py": GOOD})
    async with warm(project, "ty", environ=with_tool("ty")) as ty:
        await ty.check()
        for files in ({"old.py": BAD}, {"n.ipynb": notebook}, {"app.py": "count = 'x'\n"}):
            project.write(files)
            found = places(await ty.check())
        assert found == ["n.ipynb:1"]


async def test_a_module_that_was_edited_while_nothing_imported_it_is_read_again(projects):
    uses = "from dep import value\nn: int = value\n"
    project = projects.plain(CONFIG | {"app.py": uses})
    site = make_environment(project)
    project.write({f"{site}/dep.py": "value = 1\n"})
    async with warm(project, "ty", environ=with_tool("ty")) as ty:
        await ty.check()
        for files in ({"app.py": GOOD}, {f"{site}/dep.py": "value = 'x'\n"}, {"app.py": uses}):
            project.write(files)
            assert positions(await ty.check()) == native(project, "ty")


@pytest.mark.parametrize(
    "fault",
    [
        ("{", "<"),
        ('"items":[', '"items":[],"lost":['),
        ('"result"', '"error"'),
        ("invalid-assignment", "panic"),
        ('"range"', '"where"'),
    ],
)
async def test_a_garbled_reply_costs_no_answer(projects, fault):
    project = relayed(projects, GOOD)
    async with warm(project, "ty") as ty:
        await ty.check()
        assert ty.runner.resident_pids()
        project.write({"fault": json.dumps(fault), "app.py": BAD})
        assert [found.code for found in (await ty.check()).diagnostics] == ["invalid-assignment"]
        assert not ty.runner.resident_pids()


@pytest.mark.parametrize("fault", [('"version":"1.', '"version":"99.'), ('"severity":1', '"severity":4')])
async def test_a_server_that_is_unknown_or_disagrees_is_never_believed(projects, fault):
    project = relayed(projects, BAD)
    project.write({"fault": json.dumps(fault)})
    async with warm(project, "ty") as ty:
        for line in range(1, 6):
            assert (places(await ty.check()), ty.runner.resident_pids()) == ([f"app.py:{line}"], [])
            project.write({"app.py": "\n" * line + BAD})
