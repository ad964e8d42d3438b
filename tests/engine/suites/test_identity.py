"""Which failure is the one that the start had, and which tests stopped running."""

import pytest

from lidar_engine.suites.identity import compare
from lidar_engine.suites.model import COMMAND, Cause, Failure, SuiteRun
from lidar_engine.suites.reading.status import telling_lines


def run_of(failed=None, passed=(), skipped=()):
    """`failed` gives each id its messages, as `statement | text`."""
    failures = {}
    for name, messages in (failed or {}).items():
        parts = (
            message.rpartition(" | ") for message in ([messages] if isinstance(messages, str) else messages)
        )
        causes = tuple(Cause(text, 1, statement) for statement, _, text in parts)
        failures[name] = Failure(name, *name.split(" ", 1), causes)
    return SuiteRun(set(passed), set(skipped), failures)


def compared(now, then, gone_statements=()):
    return compare(now, then, lambda _, statement: statement not in gone_statements)


@pytest.mark.parametrize(
    ("then", "now", "is_known"),
    [
        ("assert 2 == 100", "assert 3 == 100", True),
        ("Expected: 100\nReceived: 2", "Expected: 100\nReceived: 3", True),
        ("assert <Cart at 0x7f00aa11> is None", "assert <Cart at 0x7f00bb22> is None", True),
        ("OSError: gave up after 3.1 s", "OSError: gave up after 2.9 s", True),
        ("assert 6 == 100", "assert 3 == 2", False),  # another row of a loop
        ("KeyError: 'tea'", "KeyError: 'jam'", False),
        ("assert 2 == 100", "TypeError: no", False),
        ("second() | assert False", "first() | assert False", False),
        (["got 1, want 9"], ["got 1, want 9", "got 2, want 3"], False),
        (["got 1, want 9", "got 2, want 3"], ["got 2, want 3"], True),
    ],
)
def test_a_test_is_known_only_if_it_fails_in_the_same_way(then, now, is_known):
    found = compared(run_of({"a t": now}), run_of({"a t": then}))
    assert (found.known, list(found.retold)) == (({"a t"}, []) if is_known else (set(), ["a t"]))


def test_only_the_new_cause_of_a_known_test_is_told():
    found = compared(run_of({"a t": ["got 1, want 9", "got 2, want 3"]}), run_of({"a t": "got 1, want 9"}))
    assert found.retold["a t"].reason == "got 2, want 3"


def test_a_reworded_statement_is_the_same_one():
    now, then = run_of({"a t": "twice(1) | 2 != 9"}), run_of({"a t": "double(1) | 2 != 9"})
    assert compared(now, then, ["double(1)"]).known == {"a t"}


@pytest.mark.parametrize("message", ["1 != 2", "3 != 2"])
def test_a_failure_keeps_its_identity_in_a_moved_file(message):
    found = compared(run_of({"new t": message}, ["new u"]), run_of({"old t": "1 != 2"}, ["old u"]))
    assert (found.known, found.gone) == ({"new t"}, [])


def test_a_failure_in_a_copied_file_is_new():
    assert compared(run_of({"a t": "1 != 2", "b t": "1 != 2"}), run_of({"a t": "1 != 2"})).known == {"a t"}


def test_a_row_keeps_its_identity_when_one_is_added_above_it():
    then = run_of({"a T/#01": "got 1, want 9"}, ["a T/#00"])
    assert compared(run_of({"a T/#02": "got 1, want 9"}, ["a T/#00", "a T/#01"]), then).known == {"a T/#02"}
    both = run_of({"a T/#01": "got 1, want 5", "a T/#02": "got 1, want 9"}, ["a T/#00"])
    assert compared(both, then).known == {"a T/#02"}


def test_a_mended_row_does_not_excuse_another():
    now, then = run_of({"a t[1]": "assert False"}, ["a t[0]"]), run_of({"a t[0]": "assert False"}, ["a t[1]"])
    assert compared(now, then).known == set()


def test_tests_that_stopped_running_are_named():
    then = run_of({"a old": "no"}, ["a kept", "a later", "a lost"], ["a never"])
    found = compared(run_of({}, ["a kept"], ["a later", "a never"]), then)
    assert (found.skipped, found.gone) == (["a later"], ["a lost", "a old"])


@pytest.mark.parametrize(
    ("now", "is_known"),
    [
        ("  cart\n    1) adds\n  1 failing (9ms)", True),
        ("  tax\n    ✔ is new\n  cart\n    1) adds\n  1 failing (9ms)", True),
        ("  cart\n    1) adds\n    2) empties\n  2 failing (9ms)", False),
        ("  cart\n    1) adds\n  2 failing (9ms)", False),
    ],
)
def test_a_command_with_no_reporter_is_compared_by_its_output(now, is_known):
    def failing(text):
        output = tuple(telling_lines(text.split("\n")))
        return SuiteRun(failures={COMMAND: Failure(COMMAND, "", "", (Cause(""),), output=output)})

    assert bool(compared(failing(now), failing("  cart\n    1) adds\n  1 failing (4ms)")).known) == is_known


def test_a_failure_that_the_starts_command_passed_over_is_new_once_it_fails_the_command():
    now, then = run_of({"a t": "1 != 2"}), run_of({"a t": "1 != 2"})
    now.status, then.status = 1, 0
    assert compared(now, then).known == set()
