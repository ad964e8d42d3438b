"""Runs mypy in a fork of a process that has imported it, which is most of what a warm run costs."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from lidar_engine.checking.checker import Setup
from lidar_engine.checking.fast_path import FastPath
from lidar_engine.core.text import read_source
from lidar_engine.process import Child, Finished
from lidar_engine.process.worker import Worker

_SERVER = str(Path(__file__).with_name("fork_server.py"))
# Installers write the second form where the path is long or has a space in it.
_INTERPRETER = re.compile(
    r"""#!(?P<plain>/\S*/python[\w.]*)(?: (?P<flag>-[A-Za-z]+))?\n"""
    r"""|#!/bin/sh\n'''exec' ["']?(?P<quoted>/[^"'$\n]*/python[\w.]*)["']? "\$0" """
)
# All that an installer's script says. Any other line might change how mypy runs.
_USUAL_LINE = re.compile(
    r"|#.*|'''exec' .*|' '''|import (re|sys)|from mypy\.__main__ import console_entry"
    r"|if __name__ == .__main__.:|(?>.*?sys\.argv\[0\]).*|sys\.exit\(console_entry\(\)\)"
)


class ForkServer(Worker):
    def __init__(self, setup: Setup, other_python: str) -> None:
        super().__init__(retries=False)
        self._setup, self._other_python = setup, other_python
        self._fast_path = FastPath(f"the fork server of {setup.spec.name}", self.end)

    async def run(self, argv: Sequence[str], env: Mapping[str, str]) -> Finished | None:
        """None if the command must be run in its place. A later run tries again, but not for ever."""
        program, *arguments = argv
        if not self._fast_path.is_usable:
            return None
        interpreter = [] if self.pids() else interpreter_of(program)
        if interpreter is None:
            return None
        server = [*interpreter, _SERVER, program, *filter(None, [self._other_python])]
        out, err = self._setup.cache / "stdout", self._setup.cache / "stderr"
        with self._fast_path.attempt():
            out.unlink(missing_ok=True)
            reply = await self.ask(
                lambda: Child(server, cwd=self._setup.cwd, env=env),
                {"arguments": arguments, "out": str(out), "err": str(err)},
            )
            done = Finished(int(reply["status"]), out.read_bytes(), err.read_bytes())
            self._fast_path.forgive()
            return done
        return None


def interpreter_of(program: str) -> list[str] | None:
    """None unless the program is the script that an installer wrote: a shim or a wrapper is run as it is."""
    text = read_source(program) or ""
    found = _INTERPRETER.match(text)
    if found and all(_USUAL_LINE.fullmatch(line.strip()) for line in text.split("\n")):
        return [word for word in found.group("plain", "quoted", "flag") if word]
    return None
