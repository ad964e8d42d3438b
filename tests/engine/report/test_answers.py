"""Answers keep to their budget and to plain text, whatever a checker prints."""

from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.delta.absorb import absorb
from lidar_engine.delta.evidence import FileReport, Result, Surroundings, Update
from lidar_engine.delta.session import Session
from lidar_engine.delta.telling import tell
from lidar_engine.report import hook_text
from lidar_engine.report.answers import delta_answer, status_answer
from lidar_engine.report.entries import compact
from lidar_engine.report.sentences import Condition

awkward = st.builds(
    lambda text, times: text * times,
    st.text('ab"\\\n\x1b[31m\x00\udce9错\u202e', min_size=1, max_size=12),
    st.sampled_from([1, 3, 400]),
)
diagnostics = st.builds(
    Diagnostic,
    awkward,
    st.integers(1, 9),
    st.just(1),
    awkward,
    awkward,
    st.sampled_from(["error", "warning"]),
)
conditions = st.builds(Condition, awkward, st.sampled_from(["ok", "partial", "running", "failed"]), awkward)


def told_of(found):
    session = Session(0)
    files = {d.file: FileReport("", tuple(e for e in found if e.file == d.file)) for d in found}
    for started, reports in enumerate(({}, files), 1):
        update = Update("tool", "tool", Result(Run.complete(()), reports, started))
        session = absorb(session, [update], Surroundings(lambda path: "", lambda *_: None))
    return tell(session, 15)


def is_plain(text):
    return all(char.isprintable() for char in text)


@given(st.lists(diagnostics, max_size=40, unique=True), st.lists(conditions, max_size=12))
def test_any_answer_fits_and_is_plain_text(found, checkers):
    told = told_of(found)
    answer = delta_answer(told, "error", checkers, (), ())
    page = status_answer(told.errors, 0, checkers, [each.name for each in checkers])
    context = hook_text.context(told, "new", (), ())
    assert max(len(compact(answer)), len(compact(page)), len(context)) <= 4000
    assert all(
        map(is_plain, [*answer["newErrors"], answer["message"], *page["errors"], *context.split("\n")])
    )
    assert answer["newErrorCount"] == len(found) and bool(page["errors"]) == bool(found)
    if len(answer["newErrors"]) < len(found):
        assert "harness_status" in answer["message"]
    if found or not checkers or any(each.state in ("running", "failed") for each in checkers):
        assert not answer["converged"]


def test_errors_come_before_warnings_and_warnings_make_no_flood():
    warnings = [Diagnostic("a", line, 1, "W1", "odd", "warning") for line in range(1, 30)]
    answer = delta_answer(
        told_of([*warnings, Diagnostic("z", 1, 2, "E1", "two\n  lines")]), "error", [], (), ()
    )
    assert answer["newErrors"][:2] == ["z:1:2 E1 two lines", "a:1:1 W1 warning: odd"]
    assert not answer["autoReset"]


def test_a_secret_in_a_message_is_masked():
    secret = "ghp_" + "".join(chr(65 + n * 7 % 26) + str(n % 10) for n in range(18))
    told = told_of([Diagnostic("a.ts", 1, 1, "TS2322", f"Type '\"{secret}\"' is not a number.")])
    assert secret[6:-4] not in compact(delta_answer(told, "error", [], (), ()))
