"""Which lines of a failing command's output are new."""

import pytest

from lidar_engine.core.model import Diagnostic
from lidar_engine.matching.outputs import unseen, with_lines


def new(before, after, gone=()):
    return unseen(after.split("\n"), before.split("\n"), gone.__contains__)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Done in 0.31s", "Done in 1m 2s"),
        ("Done in 950ms", "Done in 1.2 s"),
        ("2026-12-30T10:00:01Z Found 2 errors", "2026-12-31T23:59:59Z Found 1 error"),
        ("unused   a.ts:3:1", "unused a.ts:14:10"),
        ("wrote /tmp/tmpk3_x/out", "wrote /tmp/tmpzz9a/out"),
        ("index 3f2a9c1..77b0d12", "index 3f2a9c1..e4c5a60"),
        ("one\ntwo", "two\none"),
    ],
)
def test_times_counts_places_and_order_are_not_new(before, after):
    assert new(before, after) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [("menu1 is wrong", "menu2 is wrong"), ("a.py E501", "a.py E502"), ("a.py is wrong", "b.py is wrong")],
)
def test_another_name_is_new(before, after):
    assert new(before, after) == [after]


def test_a_second_line_like_an_old_one_is_new():
    assert new("a.txt 3 has a tab", "a.txt 3 has a tab\na.txt 9 has a tab") == ["a.txt 9 has a tab"]


def test_a_line_follows_its_renamed_file():
    assert new("src/a.py is wrong", "lib/b.py is wrong\nc.py is wrong", ["src/a.py"]) == ["c.py is wrong"]


def test_the_message_has_the_few_lines_that_tell():
    lines = [*(f"step {name} went well" for name in "abcdefghijkl"), "contract BROKEN:", "core -> web", "bye"]
    failure = with_lines(Diagnostic("ci.yml", 1, 1, "layers", "", output="layers --all"), lines)
    assert failure.message == "`layers --all` fails: contract BROKEN: | core -> web (and 13 more lines)"
