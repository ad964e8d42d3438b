"""Splitting a script into pieces, with the real shell as the oracle."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core.shell import chain

PARTS = [
    "true",
    "false",
    "false || true",
    "true | false",
    "echo 'a && false'",
    "(false; true)",
    "{ true && false; }",
    "if false; then false; fi",
    "for a in 1 2; do true && true; done",
    "test -f absent",
    "exit 0",
    "false &",
    "true \\\n  more",
]


@pytest.mark.parametrize(
    ("script", "pieces"),
    [
        ("a && b > log 2>&1 &&\n c 'x && y'", ["a", "b > log 2>&1", "c 'x && y'"]),
        ("a | b && (c && d) # why", ["a | b", "(c && d)"]),
        ("a\nif b; then\n  c\nfi\nd || e", ["a", "if b; then\n  c\nfi", "d || e"]),
    ],
)
def test_a_plain_chain_is_split_as_it_is_spelled(script, pieces):
    assert chain(script, stops_at_failure=True) == pieces


@pytest.mark.parametrize(
    "script",
    ["a; b", "a && b || c", "[ -f x ] && a", "cat <<END\na\nEND", "if a; then X=1; fi && b $X", "a && 'b"],
)
def test_anything_else_stays_whole(script):
    assert chain(script, stops_at_failure=False) == [script]


@given(
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=4), st.sampled_from([" && ", "\n"]), st.booleans()
)
def test_a_script_fails_if_and_only_if_one_of_its_pieces_does(parts, joiner, stops_at_failure):
    def fails(text):
        flags = "-ec" if stops_at_failure else "-c"
        return subprocess.run(["bash", flags, text], capture_output=True).returncode != 0

    script = joiner.join(parts)
    assert any(map(fails, chain(script, stops_at_failure=stops_at_failure))) == fails(script)
