import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core.text import printable
from lidar_watcher.dashboard.layout import draw
from lidar_watcher.dashboard.plain import PlainLines
from lidar_watcher.dashboard.view import FIXED_SECONDS, ScreenState
from support.frames import NOW, checker, error, frame


def viewing(shown):
    view = ScreenState("/shop")
    view.take(shown, NOW)
    return view


def screen(view, columns=80, rows=24):
    return "\n".join(line.plain for line in draw(view, columns, rows, NOW))


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_everything_has_its_place(size):
    view = viewing(frame([error()], fixed=[error(2)]))
    shown = screen(view, *size)
    for expected in [
        *("1 open", "▁", "7 found", "210 ms", "src/price.ts changed"),
        *("src/module1.ts:12:9", "price(item)", "after editing src/price.ts", "fixed src/module2.ts"),
        *("7 in the baseline", "claude-code", "from cache", "~4.2k tokens saved (estimate)", "round 19"),
        *("scroll", "b baseline", "r recheck cold", "R reset", "q quit"),
    ]:
        assert expected in shown
    assert view.still_for(NOW) == FIXED_SECONDS
    view.expire(NOW + FIXED_SECONDS)
    assert "fixed" not in screen(view, *size) and view.still_for(NOW + FIXED_SECONDS) is None


hostile = st.lists(st.sampled_from(["中文", "[bold]", "\x1b[2J", "\n", "\t", " ", "é", "\udce9", "x" * 90]))


@given(hostile.map("".join), st.integers(1, 200), st.integers(1, 60), st.integers(0, 40))
def test_any_text_fits_any_terminal(words, columns, rows, count):
    fields = dict.fromkeys(("file", "code", "message", "source", "checker"), words)
    errors = [error(number, cause=[words], column=number * 9, **fields) for number in range(count)]
    checkers = [checker(words, state="failed", message=words, reason=words)] * count
    agents = [{"label": words, "open": 1, "answers": 0, "cached": 0, "tokensSaved": 0}] * count
    view = viewing(frame(errors, fixed=errors, checkers=checkers, agents=agents, problems=[words]))
    lines = draw(view, columns, rows, NOW)
    assert [line.cell_len for line in lines] == [columns] * rows
    assert all(printable(line.plain) == line.plain for line in lines)


def test_scrolling_reaches_every_error_and_keeps_its_place():
    errors = [error(number) for number in range(10_000)]
    view = viewing(frame(errors))
    assert "10,000 × TS2322" in screen(view)
    view.scroll(20_000)
    assert "module9999.ts" in screen(view) and "–10,000 of 10,000" in screen(view)
    view.scroll(-5_000)
    reading = view.listed()[view.top]
    view.take(frame(errors[100:]), NOW)
    assert view.listed()[view.top] == reading


def test_the_baseline_comes_into_sight_below_a_flood():
    errors = [error(number) for number in range(50)]
    view = viewing(frame(errors))
    view.toggle_baseline()
    view.take(frame(errors, baseline=[error(99)]), NOW)
    assert "module99.ts" in screen(view)


def test_a_token_far_to_the_right_is_shown():
    assert "culprit" in screen(viewing(frame([error(source="中 " * 200 + "culprit", column=401)])))


def test_a_failed_checker_never_looks_clean():
    checkers = [
        *(checker(f"tsc:{n}") for n in range(30)),
        checker("mypy", state="failed", message="run uv sync"),
    ]
    shown = screen(viewing(frame(headline="failed", checkers=checkers)))
    assert "mypy failed" in shown and "run uv sync" in shown and "No new errors" not in shown


def test_the_first_scan_shows_progress():
    checkers = [checker(), checker("mypy", state="running", count=None, startedAt=NOW - 12)]
    shown = screen(viewing(frame(headline="checking", checkers=checkers)))
    assert "first scan" in shown and "1 of 2" in shown and "12.0 s" in shown


def test_plain_lines_tell_each_thing_once():
    narrator = PlainLines()

    def news(*errors, **fields):
        return [line.partition(" TS")[0] for line in narrator.news(frame(errors, baselineCount=0, **fields))]

    assert news(headline="checking") == ["checking"]
    assert news(error()) == ["new   src/module1.ts:12:9", "1 open"]
    assert news(error(), headline="checking") == news(error(line=40, file="moved.ts")) == []
    assert news(fixed=[error()]) == ["fixed src/module1.ts:12:9", "converged"]
    broken = {"headline": "failed", "checkers": [checker(state="failed", message="no")], "problems": ["typo"]}
    assert news(**broken) == ["problem: typo", "tsc failed: no", "tsc failed"]
    assert news(**broken) == []
    assert news() == ["tsc works again", "converged"]
