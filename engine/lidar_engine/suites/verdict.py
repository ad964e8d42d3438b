"""What is known of a project's tests, also while they run, and its wording."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, plural, printable, some_of
from lidar_engine.report import sentences
from lidar_engine.report.entries import ANSWER_LIMIT, compact, take_within
from lidar_engine.report.shortening import shortened
from lidar_engine.suites.model import Failure, Runner, Suite

NO_SUITE = "No test suite was found; give `[tests]` a `command` in lidar-harness.toml."
DISABLED = (
    "Nothing ran. Tests have side effects, so the user must allow them: "
    "`enabled = true` under [tests] in lidar-harness.toml."
)
_REASON_LIMIT = 300


@dataclass(slots=True)
class SuiteVerdict:
    suite: Suite
    # Of its whole run; None until that begins.
    runner: Runner | None = None
    has_run: bool = False
    is_done: bool = False
    seconds: float = 0
    # The ids of failures that passed when tried again, and of those that the earlier tree had too.
    flaky: set[str] = field(default_factory=set)
    known: set[str] = field(default_factory=set)
    # Why some failures could not be compared with the earlier tree.
    why_unsure: str = ""

    @property
    def failures(self) -> list[Failure]:
        found = list(self.runner.run.failures.values()) if self.runner else []
        return [failure for failure in found if failure.id not in self.flaky]

    @property
    def new(self) -> list[Failure]:
        return [failure for failure in self.failures if failure.id not in self.known]

    @property
    def why_incomplete(self) -> str:
        return self.runner.run.why_incomplete if self.runner and self.has_run else ""


@dataclass(slots=True)
class Verdict:
    suites: list[SuiteVerdict]
    # What the failures are compared with, as in "the session's start"; "" for nothing.
    earlier: str = ""
    is_done: bool = False
    # Why it says nothing of the files as they are.
    why_void: str = ""

    def catch_up(self) -> None:
        for each in self.suites:
            if each.runner and not each.has_run:
                with suppress(ValueError, LookupError, TypeError):  # the end of the run will say so
                    each.runner.catch_up()

    @property
    def new(self) -> list[Failure]:
        """A test that two suites share is listed once."""
        every = (failure for each in self.suites for failure in each.new if not self.why_void)
        return list({(failure.file, failure.title, failure.id): failure for failure in every}.values())

    @property
    def known_count(self) -> int:
        return 0 if self.why_void else sum(len(each.failures) - len(each.new) for each in self.suites)

    @property
    def doubts(self) -> list[str]:
        """Why it can't be said that the whole suite ran on the files as they are."""
        if not self.suites or self.why_void:
            return [self.why_void or NO_SUITE]
        gaps = ((each.suite.name, each.why_incomplete) for each in self.suites)
        said = [
            f"{one_line(name, 80)} is incomplete: {one_line(mask(why), 300)}." for name, why in gaps if why
        ]
        return said if self.is_done else [self.progress(), *said]

    @property
    def ok(self) -> bool:
        return not self.doubts and not self.new

    @property
    def notes(self) -> list[str]:
        runs = [(each, each.runner.run) for each in self.suites if each.runner and not self.why_void]
        flaky = [mask(run.failures[name].title) for each, run in runs for name in sorted(each.flaky)]
        unsure = next((one_line(mask(each.why_unsure), 240) for each, _ in runs if each.why_unsure), "")
        return [
            *[f"Flaky, as they passed when tried again: {some_of(flaky)}."] * bool(flaky),
            *[f"Old failures may be listed, as {self.earlier} could not be run: {unsure}."] * bool(unsure),
        ]

    def progress(self) -> str:
        current = next((each for each in self.suites if not each.is_done), None)
        if current is None or current.runner is None:
            return "Still running: the tests wait for their turn."
        run, name = current.runner.run, one_line(current.suite.name, 80)
        share = f"{run.count} of {run.planned}" if run.planned >= run.count > 0 else str(run.count)
        stage = "its failures are tried again" if current.has_run else f"{share} tests so far"
        unsure = f" Listed failures may yet prove flaky, or as old as {self.earlier}." * bool(current.new)
        return f"Still running: {name}, {stage}.{unsure * bool(self.earlier)}"

    def summary(self) -> str:
        passed = sum(len(e.runner.run.passed - e.runner.run.failures.keys()) for e in self.suites if e.runner)
        if self.earlier:
            return f"{len(self.new)} new, {self.known_count} known, {passed} passed."
        return f"{plural(len(self.new), 'failure')}, {passed} passed."

    def as_answer(self, limit: int | None = ANSWER_LIMIT) -> dict[str, Any]:
        """`harness_tests`'s answer."""
        new, said = (
            self.new,
            [self.summary() * (not self.why_void and bool(self.suites)), *self.doubts, *self.notes],
        )
        answer = empty_answer(sentences.join(said))
        answer |= {"ok": self.ok, "newFailureCount": len(new), "knownFailureCount": self.known_count}
        rest = " `lidar-harness tests` lists the rest."
        room = None if limit is None else limit - len(compact(answer)) - len(rest)
        listed = list(map(entry, new)) if room is None else take_within(map(entry, new), room)
        return answer | {
            "newFailures": listed,
            "message": answer["message"] + rest * (len(listed) < len(new)),
        }


def empty_answer(message: str) -> dict[str, Any]:
    return {"ok": False, "newFailureCount": 0, "knownFailureCount": 0, "newFailures": [], "message": message}


def entry(failure: Failure) -> str:
    title, reason = one_line(mask(failure.title), 200), shortened(mask(failure.reason[:6000]), _REASON_LIMIT)
    return f"{printable(failure.file)[-500:]}:{failure.line} {title} {reason}".rstrip()
