"""Answers the Node worker's questions about an edit, which worker/analysis.cjs asks."""

from collections import defaultdict
from collections.abc import Collection, Generator
from dataclasses import dataclass
from typing import Any

from lidar_engine.tools.typescript.analysis.edits import ModuleEdit, read_edit
from lidar_engine.tools.typescript.analysis.functions import FunctionPlace
from lidar_engine.tools.typescript.analysis.graph import Links, Outlines
from lidar_engine.tools.typescript.analysis.outline import jsx_names
from lidar_engine.tools.typescript.analysis.reach import Reach
from lidar_engine.tools.typescript.analysis.wording import Worded
from lidar_engine.tools.typescript.api import utf16_length


@dataclass(frozen=True, slots=True)
class _File:
    links: Links
    is_ambient: bool
    is_commonjs: bool
    text: str | None


class WorkerProgram:
    """A `ModuleGraph` of one of the worker's programs, as the worker has told it."""

    def __init__(self, factories: str) -> None:
        self.outlines = Outlines(jsx_names(factories))
        # The type errors of each file that has any.
        self.messages: dict[str, list[Worded]] = {}
        self._files: dict[str, _File] = {}
        self._importers: dict[str, dict[str, None]] = defaultdict(dict)

    def update(self, files: dict[str, Any], gone: Collection[str]) -> None:
        for path in (*files, *gone):
            self.messages.pop(path, None)
            for target in self._targets_of(path):
                del self._importers[target][path]
        for path in gone:
            del self._files[path]
        for path, told in files.items():
            text = told["text"] if "text" in told else self._files[path].text
            self._files[path] = _File(dict(told["links"]), told["isAmbient"], told["isCommonJs"], text)
            for target in self._targets_of(path):
                self._importers[target][path] = None
            if told.get("messages"):
                self.messages[path] = told["messages"]
        if gone:
            self.outlines.keep_only(self._files)

    def links_of(self, path: str) -> Links:
        return self._files[path].links

    def importers_of(self, path: str) -> Collection[str]:
        return self._importers.get(path, ())

    def is_ambient(self, path: str) -> bool:
        return self._files[path].is_ambient

    def is_commonjs(self, path: str) -> bool:
        return self._files[path].is_commonjs

    def version_of(self, path: str) -> str:
        return str(hash(self._files[path].text))

    def text_of(self, path: str) -> str | None:
        return self._files[path].text

    def _targets_of(self, path: str) -> set[str]:
        return set().union(*self._files[path].links.values()) if path in self._files else set()


class WorkerAnalysis:
    """Serves one worker process."""

    def __init__(self) -> None:
        self._programs: dict[int, WorkerProgram] = {}
        self._edits: dict[str, ModuleEdit | None] = {}
        # Takes the worker's verdicts on a reach's doubts, and gives the next answer.
        self._following: Generator[object, list[Any], None] | None = None

    def answer(self, question: dict[str, Any], cold_seconds: float) -> object:
        if question["question"] == "compare":
            return self._compare(question["edits"])
        if question["question"] == "settle" and self._following:
            return self._following.send(question["verdicts"])
        self._following = self._reach(question, cold_seconds)
        return next(self._following)

    def keep_only(self, numbers: Collection[int]) -> None:
        """Drops the programs that the worker has dropped."""
        for number in self._programs.keys() - numbers:
            del self._programs[number]

    def _compare(self, texts: list[dict[str, str]]) -> object:
        """Returns, for each edit, where the bodies of its inferences lie in the old and the new text."""
        self._edits = {}
        bodies = []
        for each in texts:
            edit = self._edits[each["path"]] = read_edit(each["path"], each["old"], each["new"])
            inferences = edit.inferences if edit else ()
            bodies.append(
                [(_span(each["old"], one.old.place), _span(each["new"], one.new.place)) for one in inferences]
            )
        return bodies

    def _reach(self, question: dict[str, Any], cold_seconds: float) -> Generator[object, list[Any], None]:
        number = question["program"]
        if number not in self._programs:
            self._programs[number] = WorkerProgram(question["factories"])
        program = self._programs[number]
        program.update(question["files"], question["gone"])

        reach = Reach(program, program.outlines, cold_seconds)
        edits, self._edits = self._edits, {}
        for each in question["edits"]:
            edit = edits[each["path"]]
            retyped = [edit.inferences[index] for index in each["retyped"]] if edit else []
            reach.add_edit(each["path"], edit, retyped, was_ambient=each["wasAmbient"])
        for path in question["unknown"]:
            reach.add_unknown_change(path)
        for each in question["relinked"]:
            reach.add_redirections(each["path"], dict(each["links"]), is_edited=each["isEdited"])
        while reach.follow():
            doubts, spans = list(reach.doubts()), []
            for doubt in doubts:
                edit, text = edits.get(doubt.path), program.text_of(doubt.path) or ""
                was = _span(edit.old.text if edit else text, doubt.old)
                spans.append(
                    {
                        "path": doubt.path,
                        "statement": doubt.statement,
                        "was": was,
                        "now": _span(text, doubt.new),
                    }
                )
            verdicts = yield {"doubts": spans}
            for doubt, named in zip(doubts, verdicts, strict=True):
                reach.settle(doubt, named)
        yield {
            "files": [*reach.files, *reach.may_reword(program.messages)],
            "declarations": reach.may_lose_a_type_name(),
            "isGlobal": reach.is_global,
            "hasChangedDeclarations": reach.has_changed_declarations,
        }


def _span(text: str, function: FunctionPlace) -> tuple[int, int]:
    return utf16_length(text[: function.start]), utf16_length(text[: function.end])
