"""Each parser is fed cut and garbled copies of its tool's real output."""

import json
from pathlib import Path

import pytest

from lidar_engine import process
from lidar_engine.checking.checker import Setup
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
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


def reader_of(tool):
    def read(done):
        [spec] = tool.TOOL.from_command(
            Project(Path("/project"), [], Config(), {}), "", [tool.TOOL.name, "check"]
        )
        return spec.open(Setup(spec, Path("/project"), Path("/cache"))).read(done)

    return read


READERS = {
    "mypy --verbose --output=json --cache-dir=/dev/null .": lambda done: mypy.read_run(done, str, "mypy.ini"),
    "ruff check --output-format=json --select=F": reader_of(ruff),
    "ty check --output-format=gitlab": reader_of(ty),
    "pyrefly check --output-format=json": reader_of(pyrefly),
    "basedpyright --outputjson": read_pyright,
}


@pytest.mark.parametrize("command", READERS)
async def test_damaged_output_is_never_clean(projects, command):
    project = projects.plain({"app.py": f"import os\n{BAD}print(nowhere)\n", "pyrefly.toml": ""}, git=False)
    name, *words = command.split()
    done = await process.run([f"{tools(name)}/bin/{name}", *words], cwd=project.root)
    assert_never_falsely_clean(READERS[command], done)
