"""Whatever a resident worker's reply is turned into, the run is never clean and the checker recovers."""

import json
import os
import random

import pytest

from lidar_engine.process.resident import Resident
from support.checking import places, warm
from support.garble import garbled
from support.node_projects import WRONG, tsc_project
from support.python_projects import BAD, with_tool
from support.toolchains import node_modules

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

ROUNDS = 8


def subject(projects, name):
    """A project, a file to edit in it, a mistake for that file, and the environment."""
    if name == "tsc":
        return tsc_project(projects, "ts5", {"src/a.ts": ""}), "src/a.ts", WRONG, os.environ
    if name == "eslint":
        config = 'export default [{ rules: { "no-debugger": "error" } }];\n'
        files = {"package.json": "{}", "eslint.config.mjs": config, "a.js": ""}
        modules = {"node_modules": node_modules("eslint@9.39.1")}
        return projects.plain(files | modules), "a.js", "debugger;\n", os.environ
    config = {"pyrightconfig.json": "{}"} if name == "pyright" else {"mypy.ini": "[mypy]\n"}
    return projects.plain(config | {"a.py": ""}), "a.py", BAD, with_tool(name)


def damaged(reply, chance):
    """Other bytes; or JSON that has lost a key, or has another type under it."""
    if chance.random() < 0.4:
        return chance.choice(list(garbled(reply, chance.random(), 30))).replace(b"\n", b"")
    message = json.loads(reply)
    key = chance.choice(sorted(message))
    del message[key]
    return json.dumps(message | chance.choice([{}, {key: 7}, {key: [7]}])).encode()


@pytest.mark.parametrize("name", ["tsc", "eslint", "pyright", "mypy"])
async def test_a_garbled_reply_is_never_clean(projects, monkeypatch, name):
    project, path, mistake, environ = subject(projects, name)
    chance, take, owed = random.Random(name), Resident._take_json, []

    def take_damaged(self, length):
        if owed and owed.pop():
            self._buffer[:length] = reply = damaged(bytes(self._buffer[:length]), chance)
            length = len(reply)
        return take(self, length)

    monkeypatch.setattr(Resident, "_take_json", take_damaged)
    async with warm(project, name, environ=environ) as checker:
        for number in range(1, ROUNDS + 1):
            project.write({path: "\n" * number})
            assert places(await checker.check()) == []
            project.write({path: "\n" * number + mistake})
            owed.append(True)
            run = await checker.check()
            assert not owed, "no worker replied"
            assert run.diagnostics or (run.outcome != "complete" and run.message)
        project.write({path: mistake})
        assert places(await checker.check()) == [f"{path}:1"]
