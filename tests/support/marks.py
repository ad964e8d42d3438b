"""A project with one small custom checker, which flags lines of text files that hold a mark."""

import json
import sys

_SCRIPT = """\
import os, pathlib, sys, time
outside = pathlib.Path(sys.argv[1])
with open(outside / "runs", "a") as runs:
    print(os.getpid(), os.getcwd(), file=runs)
while (outside / "hold").exists():
    time.sleep(0.02)
found = bytearray()
for path in sorted(pathlib.Path().rglob("*.txt")):
    for number, line in enumerate(path.read_text("utf-8").split("\\n"), 1):
        if "CRASH" in line:
            sys.exit("the checker gave up")
        for mark, severity in (("BAD", "error"), ("ODD", "warning")):
            if mark in line:
                place = b"%s:%d:%d" % (os.fsencode(path), number, line.index(mark) + 1)
                found += place + f": {severity}: found {line.strip()}\\n".encode()
sys.stdout.buffer.write(found)
sys.exit(bool(found))
"""


class Marks:
    """BAD is an error, ODD a warning, and CRASH fails the run."""

    def __init__(self, projects, files, settings="", git=True):
        self.outside = projects.base / f"marks{len(projects.made)}"
        self.outside.mkdir()
        (self.outside / "marks.py").write_text(_SCRIPT)
        (self.outside / "runs").touch()
        command = json.dumps([sys.executable, "-S", str(self.outside / "marks.py"), str(self.outside)])
        self.config = f'[checkers.marks]\ncommand = {command}\nformat = "gnu"\ninclude = ["**/*.txt"]\n'
        self.folder = projects.plain({"lidar-harness.toml": f"{settings}\n{self.config}"} | files, git)

    def runs(self):
        """The process id and folder of each run so far."""
        return [line.split(" ", 1) for line in (self.outside / "runs").read_text().splitlines()]

    def runs_on_earlier_trees(self):
        return sum("/mirrors/earlier/" in folder for _, folder in self.runs())

    def hold(self):
        (self.outside / "hold").touch()

    def release(self):
        (self.outside / "hold").unlink()
