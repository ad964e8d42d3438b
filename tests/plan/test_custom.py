import json
import sys

import pytest

from support.checking import places, warm

pytestmark = pytest.mark.anyio

WORDS = """\
import pathlib, sys
found = [f"{path}:{number}:1: bad word" for path in sorted(pathlib.Path().rglob("*.txt"))
         for number, line in enumerate(path.read_text().splitlines(), 1) if "BAD" in line]
print("\\n".join(found))
sys.exit(bool(found))
"""


def words(projects, files, settings='include = ["*.txt"]', script=WORDS):
    config = f"[checkers.words]\ncommand = {json.dumps([sys.executable, 'words.py'])}\n{settings}\n"
    return projects.plain({"lidar-harness.toml": config, "words.py": script} | files)


async def test_it_runs_when_an_included_file_or_its_script_changes(projects):
    folder = words(projects, {"a.txt": "fine\n"})
    async with warm(folder, "words") as checker:
        assert (await checker.check()).outcome == "complete"
        folder.write({"我的 文件/[id].txt": "fine\nBAD\n"})
        assert places(await checker.check()) == ["我的 文件/[id].txt:2"]
        folder.write({"notes.md": "BAD\n"})
        await checker.check()
        assert checker.runs == 2
        folder.edit("words.py", '"BAD"', '"fine"')
        assert places(await checker.check()) == ["a.txt:1", "我的 文件/[id].txt:1"]
