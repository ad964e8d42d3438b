import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core.text import printable
from lidar_watcher.dashboard.keys import ESCAPE, HELP, press
from lidar_watcher.dashboard.layout import draw
from lidar_watcher.dashboard.plain import PlainLines
from lidar_watcher.dashboard.view import FIXED_SECONDS, ScreenState
from support.frames import NOW, agent, checker, error, failure, frame


def viewing(shown):
    view = ScreenState("/shop")
    view.take(shown, NOW)
    return view


def typing(view, keys):
    return [action for key in keys if (action := press(view, key))]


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
        *("Enter expand", "/ filter", "b baseline", "? keys", "q quit"),
    ]:
        assert expected in shown
    assert view.still_for(NOW) == FIXED_SECONDS
    view.expire(NOW + FIXED_SECONDS)
    assert "fixed" not in screen(view, *size) and view.still_for(NOW + FIXED_SECONDS) is None


hostile = st.lists(st.sampled_from(["中文", "[bold]", "\x1b[2J", "\n", "\t", " ", "é", "\udce9", "x" * 90]))


keys = st.lists(st.sampled_from([*"jkgG \n/atub?x", ESCAPE]), max_size=6)


@given(hostile.map("".join), st.integers(1, 200), st.integers(1, 60), st.integers(0, 40), keys)
def test_any_text_fits_any_terminal_after_any_keys(words, columns, rows, count, keys):
    fields = dict.fromkeys(("file", "code", "message", "source", "checker", "fix"), words)
    fields |= {"cause": [words], "agents": [words], "related": f"{words}:1"}
    errors = [error(number, column=number * 9, **fields) for number in range(count)]
    shown = frame(
        errors,
        fixed=errors,
        checkers=[checker(words, state="failed", message=words, reason=words)] * count,
        agents=[agent(words, told=words)] * count,
        problems=[words],
        unchecked=[{"file": words, "agents": [words]}] * count,
        notRun=[dict.fromkeys(("name", "origin", "advice"), words)] * count,
    )
    view = viewing(shown)
    typing(view, keys)
    lines = draw(view, columns, rows, NOW)
    assert [line.cell_len for line in lines] == [columns] * rows
    assert all(printable(line.plain) == line.plain for line in lines)


def test_scrolling_reaches_every_error_and_keeps_its_place():
    errors = [error(number) for number in range(10_000)]
    view = viewing(frame(errors))
    assert "10,000 × TS2322" in screen(view)
    typing(view, "G")
    assert "module9999.ts" in screen(view) and "10,000 of 10,000" in screen(view)
    view.move(-5_000)
    assert "module4999.ts" in screen(view)
    view.take(frame(errors[100:]), NOW)
    assert view.error == errors[4999] and "module4999.ts" in screen(view)


def test_one_agent_is_shown_under_the_headline_of_all():
    errors = [error(1, agents=["claude"]), error(2, agents=["claude", "codex"]), error(3)]
    view = viewing(frame(errors, agents=[agent("claude"), agent("codex"), agent("qwen")]))
    assert "for claude, codex" in screen(view, 160, 50)
    assert [(typing(view, "a"), len(view.listed))[1] for _ in range(4)] == [2, 1, 0, 3]
    typing(view, "aaa")
    assert "3 open" in screen(view) and "Open for qwen" in screen(view) and "No new" not in screen(view)
    view.take(frame(errors, agents=[]), NOW)
    assert len(view.listed) == 3 and "qwen has left" in screen(view)


@pytest.mark.parametrize("wanted", ["LEGACY", "no-eq", "eslint", "leg query"])
def test_the_filter_searches_the_baseline_too(wanted):
    old = error(9, file="legacy/query.ts", code="no-eq", checker="eslint")
    view = viewing(frame([error()], baseline=[error(8), old]))
    assert typing(view, f"/{wanted}x\x7f\n") == [] and view.listed == [old] and view.wants_baseline
    assert "1 open" in screen(view) and "legacy/query.ts" in screen(view)
    typing(view, "/nothing")
    assert "Nothing matches" in screen(view) and "No new errors" not in screen(view)
    typing(view, ESCAPE)
    assert view.listed == [error()] and not view.wants_baseline


def test_an_expanded_error_has_all_that_is_known(tmp_path):
    token = "ghp_" + "Zx8Qw2Lm9Tb4Vn7Kc1Rj5Hd3Fs6Gp0YaUe2I"
    (tmp_path / "a.ts").write_bytes(f'\ufeffconst token = "{token}";\r\nwrong();\r\nafter();\r\n'.encode())
    (tmp_path / "b.ts").write_text("one\ninterface Declared {}\n")
    message = " ".join(f"word{number}" for number in range(900))
    fields = {"file": "a.ts", "line": 2, "column": 1, "source": "wrong();", "message": message}
    view = viewing(frame([error(**fields, related="b.ts:2", fix="eslint --fix a.ts")]))
    view.root = str(tmp_path)
    typing(view, "\n")
    shown = screen(view, 160, 80)
    assert set(message.split()) <= set(shown.split()) and token not in shown
    for expected in ("1 │ const token", "3 │ after();", "b.ts:2", "interface Declared", "eslint --fix a.ts"):
        assert expected in shown
    assert "eslint --fix" not in screen(view)
    typing(view, "G")
    assert "eslint --fix" in screen(view)
    (tmp_path / "a.ts").write_text("all\nis\ndifferent\n")
    assert "wrong();" in screen(view, 160, 80) and "different" not in screen(view, 160, 80)


def test_an_expanded_error_is_never_swapped_for_another():
    view = viewing(frame([error(2)]))
    typing(view, "\n")
    view.take(frame([error(1), error(2)]), NOW)
    assert "module2.ts" in screen(view) and "module1.ts" not in screen(view)
    view.take(frame([error(1)]), NOW)
    assert view.page is None and "no longer listed" in screen(view)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_what_is_left_out_and_new_test_failures_are_shown(size):
    not_run = [{"name": "codespell", "origin": "tox.ini", "advice": "Add it under [checkers]."}]
    fields = {"unchecked": [{"file": "tool.ts", "agents": []}], "notRun": not_run}
    view = viewing(frame(headline="open", failures=[failure()], **fields))
    for expected in ("✗ 1 new test failure", "test_total1", "assert 3 == 4", "tool.ts", "codespell"):
        assert expected in screen(view, *size)
    typing(view, "u")
    assert "from tox.ini" in screen(view, *size) and "Add it under [checkers]." in screen(view, *size)


def test_what_was_told_is_shown_word_for_word():
    answer = '{"converged":false,"newErrors":["a.ts:1:1 wrong"],"message":"1 new."}'
    view = viewing(frame(agents=[agent("claude", "1 new error:\na.ts:1:1  [b]x"), agent("mcp", answer)]))
    assert "1 new. a.ts:1:1 wrong" in screen(view)
    typing(view, "t")
    lines = [line.strip() for line in screen(view).split("\n")]
    assert {"1 new error:", "a.ts:1:1  [b]x", answer} <= set(lines) and "at the stop" in screen(view)


def test_the_list_of_keys_fits_a_small_terminal():
    view = viewing(frame())
    typing(view, "?")
    assert all(does in screen(view) for _, does in HELP)
    assert (
        typing(view, [ESCAPE, "e", "r", "R", "q"]) == ["edit", "recheck", "reset", "quit"] and not view.page
    )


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


def test_plain_lines_are_no_better_than_the_worst_session():
    narrator = PlainLines()

    def news(*errors, **fields):
        return list(narrator.news(frame(errors, baselineCount=0, **fields)))

    assert news() == ["converged"]
    first, state = news(error(agents=["claude"]), headline="checking")
    assert first.endswith("(for claude)") and state == "checking, 1 open"
    fields = {
        "failures": [failure()],
        "unchecked": [{"file": "tool.ts", "agents": []}],
        "notRun": [{"name": "codespell", "origin": "tox.ini", "advice": ""}],
    }
    assert news(headline="open", **fields) == [
        "test  test_cart.py:12 test_total1 assert 3 == 4",
        "unchecked: tool.ts",
        "not run: codespell, from tox.ini",
        "1 new test failure, 1 file unchecked, 1 check not run",
    ]
    assert news(headline="open", **fields) == []


def checker_rows(shown, columns, rows):
    """What stands before the count in each checker's row."""
    return re.findall(r"[✓✗] (\S.*?) +7 found", screen(viewing(shown), columns, rows))


@pytest.mark.parametrize("size", [(80, 24), (124, 28), (160, 50)])
@pytest.mark.parametrize(
    "name",
    [
        "{}:packages/customer-portal/frontend",
        "tsc:packages/{}/customer-portal/frontend/application",
        "tsc:packages/customer-portal/frontend/application/{}",
        "tsc:" + "deep/" * 15 + "{}" + "/deeper" * 12,
        "tsc:" + "目录/" * 15 + "{}",
    ],
)
def test_no_two_checkers_look_the_same(name, size):
    names = [name.format(part) for part in ("one", "two", "six")]
    labels = checker_rows(frame(checkers=[checker(each) for each in names]), *size)
    assert len(set(labels)) == 3
    assert [label[:3] for label in labels] == [each[:3] for each in names]


def test_a_name_is_whole_before_a_reason_gets_room():
    names = [f"eslint:packages/customer-portal/{part}" for part in ("web", "api", "cli")]
    shown = frame(checkers=[checker(name, reason="src/lib/cart.ts and 1 more changed") for name in names])
    assert checker_rows(shown, 80, 24) == names
    assert "more changed" not in screen(viewing(shown))


def test_a_checker_with_an_open_error_stays_in_a_short_panel():
    checkers = [checker(f"lint{number}") for number in range(9)]
    assert checker_rows(frame([error()], checkers=[*checkers, checker("tsc")]), 80, 24)[0] == "tsc"


def test_an_excused_checker_is_shown_as_not_run():
    broken = checker("ruff:docs", state="failed", message="ruff is not installed")
    excused = frame(checkers=[broken], notRun=[{"name": "ruff:docs", "origin": "", "advice": ""}])
    shown = screen(viewing(excused))
    assert re.search(r"ruff:docs +not run", shown) and "failed" not in shown and "installed" not in shown
    assert "ruff is not installed" in screen(viewing(excused | {"headline": "failed"}))
