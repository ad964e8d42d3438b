"""No regular expression takes a time that grows faster than its text."""

import gc
import re
import signal
import time

import pytest

from support.patterns import Use, every_use, hard_texts

SEED = 27
SHORT, LONG = 2500, 10_000
PATIENCE = 2.0


@pytest.fixture(autouse=True)
def interruptible():
    def give_up(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, give_up)
    gc.disable()  # a collection would count as a pattern's time
    yield
    gc.enable()
    signal.signal(signal.SIGVTALRM, before)


def seconds(use, parts, size):
    """Of processor time, which other work on the machine does not add to."""
    start, piece, end = parts
    text = start + piece * max(1, size // len(piece)) + end
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    began = time.thread_time()
    try:
        use.run(text)
        return time.thread_time() - began
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def grows_too_fast(use, parts):
    """Four times the text may take nine times as long. A square would take sixteen."""
    try:
        if seconds(use, parts, SHORT) < 0.0004:
            return False
        return all(seconds(use, parts, LONG) > 9 * seconds(use, parts, SHORT) for _ in range(4))
    except TimeoutError:
        return True


def slow_text(use):
    return next((parts for parts in hard_texts(use.pattern, SEED) if grows_too_fast(use, parts)), None)


@pytest.mark.slow
def test_every_pattern_takes_linear_time():
    uses = list(every_use())
    assert len(uses) > 400
    assert {use.place: parts for use in uses if (parts := slow_text(use))} == {}


@pytest.mark.parametrize(
    ("pattern", "method"),
    [
        (r"\s+$", "finditer"),
        (r"(a+)+b", "match"),
        (r".+:\d+: .*\[x\]", "fullmatch"),
        (r"<[^>]*>", "finditer"),
    ],
)
def test_a_slow_pattern_is_found(pattern, method):
    assert slow_text(Use("", re.compile(pattern), method))
