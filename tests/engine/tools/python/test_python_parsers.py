"""Each parser is fed cut and garbled copies of its tool's real output."""

import json

import pytest

from lidar_engine import process
from lidar_engine.core.model import Run
from lidar_engine.tools import pyrefly, ruff, ty
from lidar_engine.tools.mypy import output as mypy
from lidar_engine.tools.pyright.checker import read_reply
from support.garble import assert_never_falsely_clean
from support.python_projects import BAD, tools

pytestmark = pytest.mark.anyio


def read_pyright(done):
    try:
        report = json.loads(done.stdout)
    except ValueError:
        return Run.failed("the worker refuses what is not JSON")
    return read_reply({"report": report, "remarks": [], "status": done.status}, str)


READERS = {
    "mypy --verbose --output=json --cache-dir=/dev/null .": lambda done: mypy.read_run(done, str, "mypy.ini"),
    "ruff check --output-format=json --select=F": lambda done: ruff.read_run(done, str),
    "ty check --output-format=gitlab": lambda done: ty.read_run(done, str, "ty.toml"),
    "pyrefly check --output-format=json": lambda done: pyrefly.read_run(done, str, "pyrefly.toml"),
    "basedpyright --outputjson": read_pyright,
}


@pytest.mark.parametrize("command", READERS)
async def test_damaged_output_is_never_clean(projects, command):
    project = projects.plain({"app.py": f"import os\n{BAD}print(nowhere)\n", "pyrefly.toml": ""}, git=False)
    name, *words = command.split()
    done = await process.run([f"{tools(name)}/bin/{name}", *words], cwd=project.root)
    assert_never_falsely_clean(READERS[command], done)
