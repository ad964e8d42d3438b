"""What is known of a project's tests, also while they run, and its wording."""

from dataclasses import dataclass, field, replace
from typing import Any

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, plural, printable, some_of
from lidar_engine.report import sentences
from lidar_engine.report.entries import ANSWER_LIMIT, compact, take_within
from lidar_engine.suites.identity import FailureComparison
from lidar_engine.suites.model import Failure, Suite, SuiteRun
from lidar_engine.suites.running import Execution

NO_SUITE = "No test suite was found; give `[tests]` a `command` in lidar-harness.toml."
DISABLED = (
    "Nothing ran. Tests have side effects, so the user must allow them: "
    "`enabled = true` under [tests] in lidar-harness.toml."
)
_LONGEST_NAME = 100


@dataclass(slots=True)
class SuiteVerdict:
    suite: Suite
    run: SuiteRun = field(default_factory=SuiteRun)
    # None until the run begins.
    execution: Execution | None = None
    has_run: bool = False
    is_repeated: bool = False
    is_done: bool = False
    seconds: float = 0
    # The ids of failures that passed in the repeat.
    flaky: set[str] = field(default_factory=set)
    comparison: FailureComparison = field(default_factory=FailureComparison)
    # The ids of failures that could not be compared with the earlier tree, and why.
    unsure: set[str] = field(default_factory=set)
    why_unsure: str = ""

    @property
    def failures(self) -> list[Failure]:
        return [failure for failure in list(self.run.failures.values()) if failure.id not in self.flaky]

    @property
    def known_count(self) -> int:
        return len(self.failures) - len(self._unknown)

    @property
    def new(self) -> list[Failure]:
        """None if the command passed all the same, since its exit status has the last word."""
        return [] if self.run.status == 0 else self._unknown

    @property
    def why_incomplete(self) -> str:
        if self.run.status == 0 and self._unknown:
            failure = self._unknown[0]
            return f"its command exited with 0, though {failure.title} failed ({failure.reason})"
        return self.run.why_incomplete if self.has_run else ""

    @property
    def needs_a_repeat(self) -> bool:
        return not (self.is_repeated or self.run.gap) and any(not failure.is_load for failure in self.new)

    def without_comparison(self) -> "SuiteVerdict":
        return replace(self, is_done=False, comparison=FailureComparison(), unsure=set(), why_unsure="")

    def run_without_flakes(self) -> SuiteRun:
        failures = {failure.id: failure for failure in self.failures}
        return replace(self.run, passed=self.run.passed | self.flaky, failures=failures)

    @property
    def _unknown(self) -> list[Failure]:
        known, retold = self.comparison.known, self.comparison.retold
        return [retold.get(failure.id, failure) for failure in self.failures if failure.id not in known]


@dataclass(slots=True)
class TestsVerdict:
    suites: list[SuiteVerdict]
    # What the failures are compared with, as in "the session's start"; "" for nothing.
    earlier: str = ""
    # Whether all has run and been compared, so that only a repeat may be left.
    is_compared: bool = False
    is_done: bool = False
    # Why it says nothing of the files as they are.
    why_void: str = ""

    def catch_up(self) -> None:
        for each in self.suites:
            if each.execution:
                each.execution.catch_up()

    @property
    def new(self) -> list[Failure]:
        """A test that two suites share is listed once."""
        every = (failure for each in self._valid for failure in each.new)
        return list({(failure.file, failure.title, failure.id): failure for failure in every}.values())

    @property
    def known_count(self) -> int:
        return sum(each.known_count for each in self._valid)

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
    def stopped_running(self) -> list[str]:
        """Sentences that name the tests which ran on the earlier tree, and don't now."""
        skipped = [name for each in self._valid for name in each.comparison.skipped]
        gone = list(dict.fromkeys(name for each in self._valid for name in each.comparison.gone))
        kinds = (("skipped now", skipped), ("gone or not run now", gone))
        return [f"Ran at {self.earlier}, and {how}: {_named(names)}." for how, names in kinds if names]

    @property
    def notes(self) -> list[str]:
        notes = self.stopped_running
        flaky = [each.run.failures[name].title for each in self._valid for name in sorted(each.flaky)]
        if flaky:
            notes.append(f"Flaky, as they passed when the same tests ran again: {_named(flaky)}.")
        if unsure := next((each.why_unsure for each in self._valid if each.why_unsure), ""):
            why = one_line(mask(unsure), 240)
            notes.append(f"Old failures may be listed, as {self.earlier} could not be run: {why}.")
        return notes

    def progress(self) -> str:
        if not any(each.execution for each in self.suites):
            return "Still running: the tests wait for their turn."
        current = next((each for each in self.suites if not each.has_run), None)
        if current is None:
            stage = "the tests run again" if self.is_compared else f"the tests run on {self.earlier}"
        else:
            count, planned = len(current.run.ids - current.run.uncounted), current.run.planned
            share = f"{count} of {planned}" if planned >= count > 0 else str(count)
            stage = f"{one_line(current.suite.name, 80)}, {share} tests so far"
        or_old = "" if self.is_compared else f", or as old as {self.earlier}"
        unsure = f" Listed failures may yet prove flaky{or_old}."
        return f"Still running: {stage}.{unsure if self.earlier and self.new else ''}"

    def summary(self) -> str:
        passed = f"{sum(each.run.passed_count for each in self.suites)} passed"
        if by_status := [each.suite.name for each in self.suites if each.has_run and not each.run.reports]:
            judged = f"judged by exit status: {_named(by_status)}"
            passed = judged if len(by_status) == len(self.suites) else f"{passed}; {judged}"
        if self.earlier:
            return f"{len(self.new)} new, {self.known_count} known, {passed}."
        return f"{plural(len(self.new), 'failure')}, {passed}."

    def as_answer(self, limit: int | None = ANSWER_LIMIT) -> dict[str, Any]:
        """`harness_tests`'s answer."""
        new = self.new
        answer = empty_answer(
            sentences.join([self.summary() if self._valid else "", *self.doubts, *self.notes])
        )
        answer |= {"ok": self.ok, "newFailureCount": len(new), "knownFailureCount": self.known_count}
        rest = " `lidar-harness tests` lists the rest."
        room = None if limit is None else limit - len(compact(answer)) - len(rest)
        listed = list(map(entry, new)) if room is None else take_within(map(entry, new), room)
        return answer | {
            "newFailures": listed,
            "message": answer["message"] + rest * (len(listed) < len(new)),
        }

    @property
    def _valid(self) -> list[SuiteVerdict]:
        return [] if self.why_void else self.suites


def empty_answer(message: str) -> dict[str, Any]:
    return {"ok": False, "newFailureCount": 0, "knownFailureCount": 0, "newFailures": [], "message": message}


def entry(failure: Failure) -> str:
    title = one_line(mask(failure.title), 200)
    return f"{printable(failure.file)[-500:]}:{failure.line} {title} {failure.reason}".rstrip()


def _named(names: list[str]) -> str:
    return some_of([one_line(mask(name), _LONGEST_NAME) for name in names])
