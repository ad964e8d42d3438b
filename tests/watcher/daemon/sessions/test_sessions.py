"""Baselines: when they are taken, what joins them, and what never does."""

import json

import pytest

from lidar_watcher import client
from support.asking import Asker, listed, started, tally
from support.marks import Marks
from support.projects import tsconfig, wait_until


def wrong(name):
    return f'export function {name}() {{\n  const n: number = "x";\n  return n;\n}}\n'


def test_old_errors_are_shown_once_and_only_reset_forgives_new_ones(projects):
    folder = Marks(projects, {f"{n}.txt": f"BAD {n}" for n in range(3)}).folder
    asker = Asker(folder)
    assert listed(asker.ask("init"), "baselineErrors") == ["0.txt:1", "1.txt:1", "2.txt:1"]
    folder.write({"0.txt": "fine", "new.txt": "BAD new"})
    again = asker.ask("init")
    assert (again["baselineErrorCount"], again["baselineErrors"]) == (2, [])
    answer = asker.pgo()
    assert (listed(answer), answer["message"]) == (["new.txt:1"], "1 new, 1 fixed.")
    assert asker.pgo()["message"] == "0 new, 0 fixed, 1 still open."
    assert "1 open error forgiven" in asker.ask("reset")["message"]
    assert tally(asker.pgo()) == (0, 3, True)
    folder.write({"0.txt": "BAD 0"})
    assert listed(asker.pgo()) == ["0.txt:1"]


def test_edits_during_the_first_scan_are_open(projects):
    marks = Marks(projects, {"old.txt": "BAD old", "a.txt": "fine"}, "wait = 0.2")
    marks.hold()
    asker = Asker(marks.folder)
    first = asker.ask("init")
    assert first["baselineErrorCount"] is None and "marks" in first["message"]
    marks.folder.write({"a.txt": "BAD mine"})
    marks.release()
    answer = asker.pgo(waitSeconds=60)
    assert (listed(answer), tally(answer)) == (["a.txt:1"], (1, 2, False))
    assert "uncertain" not in answer["message"] and "baseline has 1 error" in answer["message"]


def test_a_first_scan_that_ends_unasked_is_the_baseline(projects):
    marks = Marks(projects, {"a.txt": "BAD old\n"}, "wait = 0")
    asker = Asker(marks.folder)
    asker.ask("init")
    wait_until(lambda: asker.daemon()["checkers"][0]["state"] == "ok")
    marks.folder.write({"a.txt": "BAD old\nBAD mine\n"})
    assert listed(asker.pgo(waitSeconds=60)) == ["a.txt:2"]


def test_with_no_baseline_all_is_listed_and_uncommitted_files_stay_open(projects):
    folder = Marks(projects, {f"{n}.txt": f"BAD {n}" for n in range(20)}).folder
    folder.write({"mine.txt": "BAD mine"})
    asker = Asker(folder)
    first = asker.pgo()
    assert (tally(first), first["autoReset"]) == ((21, 21, False), False)
    assert listed(asker.ask("list"), "errors") == ["mine.txt:1"]


def test_init_after_another_tool_still_shows_the_baseline(projects):
    asker = Asker(Marks(projects, {"old.txt": "BAD old"}).folder)
    asker.ask("list")
    assert listed(asker.ask("init"), "baselineErrors") == ["old.txt:1"]
    assert tally(asker.pgo()) == (0, 1, True)


def test_later_commands_forgive_nothing(projects):
    marks = Marks(projects, {"a.txt": "fine"})
    marks.folder.write(
        {"lidar-harness.toml": marks.config + '[checkers.calm]\ncommand = ["true"]\nformat = "gnu"\n'}
    )
    asker = started(marks.folder)
    marks.folder.write({"a.txt": "BAD"})
    assert "marks" in asker.ask("init", commands=["true"])["message"]
    assert tally(asker.pgo()) == (1, 1, False)
    marks.folder.write({"a.txt": "fine"})
    assert tally(asker.pgo()) == (0, 0, True)
    marks.folder.write({"a.txt": "BAD again"})
    assert tally(asker.pgo()) == (0, 0, True)


def test_refused_commands_change_nothing(projects):
    folder = Marks(projects, {"a.txt": "fine"}).folder
    asker = started(folder)
    folder.write({"a.txt": "BAD"})
    with pytest.raises(client.DaemonError, match="rm -r"):
        asker.ask("reset", commands=["rm -r ."])
    assert tally(asker.pgo()) == (1, 1, False)


@pytest.mark.parametrize(("before", "after"), [('exclude = ["a.txt"]\n', ""), ("", "enabled = false\n")])
def test_switching_a_check_off_is_silencing_and_switching_it_on_forgives_nothing(projects, before, after):
    marks = Marks(projects, {"a.txt": "fine"})
    asker = started(marks.folder)
    marks.folder.write({"a.txt": "BAD"})
    asker.pgo()
    marks.folder.write({"lidar-harness.toml": before + marks.config + after})
    assert "0 fixed, 1 silenced" in asker.pgo()["message"]
    marks.folder.write({"lidar-harness.toml": marks.config})
    assert tally(asker.pgo()) == (0, 1, False)


def test_every_third_answer_after_a_change_asks_for_a_review(projects):
    folder = Marks(projects, {"a.txt": "0"}).folder
    asker, due = started(folder), []
    for count in range(1, 7):
        folder.write({"a.txt": str(count)})
        due += [count for _ in range(2) if "review" in asker.pgo()["message"]]
    assert due == [3, 6]


def test_status_pages_through_every_error_and_tells_nothing(projects):
    folder = Marks(projects, {"old/a.txt": "BAD old"}).folder
    asker = started(folder)
    folder.write({"new/b.txt": "".join(f"BAD 错误 {n}\n" for n in range(300))})
    seen, offset = [], 0
    while offset is not None:
        page = asker.ask("list", offset=offset)
        assert page["total"] == 300 and len(json.dumps(page, ensure_ascii=False, separators=",:")) <= 4000
        seen, offset = seen + listed(page, "errors"), page["nextOffset"]
    assert seen == [f"new/b.txt:{n}" for n in range(1, 301)]
    assert listed(asker.ask("list", show="all", path="old"), "errors") == ["old/a.txt:1"]
    assert asker.pgo()["newErrorCount"] == 300


def test_a_flood_from_an_edit_names_its_cause_and_one_from_the_environment_joins(projects):
    callers = {
        f"src/c{n}.ts": f'import {{ f }} from "./lib";\nf({n});\nexport const g = (x) => x;\n'
        for n in range(90)
    }
    lib = {"src/lib.ts": "export function f(n: number) {}\n", "tsconfig.json": tsconfig(noImplicitAny=False)}
    folder = projects.typescript(callers | lib)
    asker = started(folder)
    folder.edit("src/lib.ts", "number", "string")
    answer = asker.pgo()
    assert (
        answer["autoReset"]
        and "after the edit to src/lib.ts: 90 errors in 90 files, TS2345" in answer["message"]
    )
    assert "89 more like it" in answer["newErrors"][0]
    folder.write({"tsconfig.json": tsconfig()})
    assert "joins the baseline" in asker.pgo()["message"]
    assert asker.ask("list")["total"] == 90
    folder.edit("src/lib.ts", "string", "number")
    assert tally(asker.pgo()) == (0, 90, True)


def test_errors_behind_a_syntax_error_in_the_baseline_join_it_unless_their_lines_are_new(projects):
    folder = projects.typescript(
        {"src/a.ts": wrong("a") + "let = ;\n", "src/b.ts": wrong("b"), "src/c.ts": ""}
    )
    asker = started(folder)
    folder.write({"src/c.ts": wrong("c")})
    blind = asker.pgo()
    assert not blind["converged"] and "tsc stopped early" in blind["message"]
    folder.write({"src/a.ts": "// mended\n" + wrong("a")})
    assert listed(asker.pgo()) == ["src/a.ts:3", "src/b.ts:2", "src/c.ts:2"]
    assert listed(asker.ask("list"), "errors") == ["src/c.ts:2"]


def test_hidden_errors_keep_standing_through_a_rename(projects):
    folder = projects.typescript({"src/a.ts": wrong("a") + wrong("b")})
    asker = started(folder)
    folder.write({"src/a.ts": None, "src/moved.ts": wrong("a") + wrong("b") + "export const c = ;\n"})
    assert tally(asker.pgo()) == (1, 3, False)
    folder.write({"src/moved.ts": "\n" + wrong("a") + wrong("b")})
    assert tally(asker.pgo()) == (0, 2, True)


def test_an_error_moves_between_packages_and_is_counted_once_where_both_report_it(projects):
    package = {"package.json": "{}", "tsconfig.json": tsconfig(), "src/i.ts": "export {};\n"}
    files = {f"{name}/{path}": text for name in ("one", "two") for path, text in package.items()}
    folder = projects.typescript(files | {"one/src/a.ts": wrong("a"), "src/i.ts": "export {};\n"}, scripts={})
    asker = started(folder)
    folder.write({"one/src/a.ts": None, "two/src/a.ts": wrong("a")})
    assert tally(asker.pgo()) == (0, 1, True)
    folder.write({"one/src/i.ts": 'import "../../two/src/a";\n'})
    assert tally(asker.pgo()) == (0, 1, True)
    folder.write({"two/src/a.ts": wrong("a") + wrong("b")})
    assert listed(asker.pgo()) == ["two/src/a.ts:6"]
    assert tally(asker.pgo()) == (0, 2, False)
