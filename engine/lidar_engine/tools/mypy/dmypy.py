"""The first errors of an edit, from mypy's daemon. It can disagree with a cold run, so it decides nothing."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lidar_engine.checking.checker import Job, Setup
from lidar_engine.checking.quick_route import ResidentRoute, Tell, wording
from lidar_engine.core.model import Diagnostic, Snapshot
from lidar_engine.process import Child
from lidar_engine.tools.mypy.forking import interpreter_of
from lidar_engine.tools.mypy.output import read_messages

_SERVER = str(Path(__file__).with_name("fine_grained.py"))
# For fewer files than this, a fork of mypy answers about as soon, and holds a quarter of the memory.
_FEWEST_FILES = 5
# These depend on the order in which definitions are checked, and dmypy has an order of its own.
_UNSURE_CODES = ("unused-ignore", "has-type")
# When it checks a part of a file again, a type that it has not inferred yet becomes Any. These object to one.
_CODES_ABOUT_ANY = ("no-any-return", "no-untyped-call", "untyped-decorator")


class Dmypy(ResidentRoute):
    def __init__(
        self,
        setup: Setup,
        command: Callable[[Job], tuple[Sequence[str], dict[str, str]]],
        owns: Callable[[str], bool],
    ) -> None:
        """`command` gives mypy's command line and environment."""
        super().__init__("dmypy", setup)
        self._command, self._owns = command, owns
        self._known: Snapshot = {}

    async def start(self, job: Job) -> None:
        argv, environment = self._command(job)
        interpreter = interpreter_of(argv[0])
        if (
            interpreter
            and self.exact.outcome == "complete"
            and len(self.exact.checked or ()) >= _FEWEST_FILES
        ):
            self._known = job.snapshot
            server = [*interpreter, _SERVER, *argv]
            self.worker.start(lambda: Child(server, cwd=self.setup.cwd, env=environment))

    def is_outdated_by(self, job: Job) -> bool:
        """dmypy goes on believing in a module that was deleted."""
        return job.environment_changed or not self._known.keys() <= job.snapshot.keys()

    async def ask(self, job: Job, tell: Tell) -> None:
        changed = [os.path.join(self.setup.root, path) for path in job.changed or ()]
        request = {"changed": changed, "has_new_files": len(job.snapshot) > len(self._known)}
        self._known = job.snapshot
        reply = await self.worker.ask_running(request)
        confirmed = set(map(wording, self.exact.diagnostics))
        # What dmypy alone found before this edit is none of the edit's doing.
        disputed = set(map(wording, self._errors(reply["before"]))) - confirmed
        found = self._errors(reply["now"])
        # When it analyzes a class again, it can take a property's setter for a second definition.
        # All that it says of that file is then in doubt.
        muddled = {each.file for each in found if each.code == "no-redef" and wording(each) not in confirmed}
        disputed.update(
            wording(each)
            for each in found
            if each.code in _CODES_ABOUT_ANY and each.file not in (job.changed or ())
        )
        tell(each for each in found if each.file not in muddled and wording(each) not in disputed)

    def _errors(self, messages: Iterable[str]) -> list[Diagnostic]:
        found = read_messages(messages, self.setup.relative)
        return [each for each in found if each.code not in _UNSURE_CODES and self._owns(each.file)]
