"""Which lines are judged: only those that this tree's own work added or removed."""

import os
from pathlib import Path

import anyio
import pytest

from lidar_engine.core.errors import UserError
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.text import MAX_SOURCE_BYTES
from lidar_engine.git.history import mark, own_ranges
from lidar_engine.review.judge import judge
from lidar_engine.review.request import ReviewRequest
from support.projects import Folder
from support.reviewing import conflict, places, token

FILLER = "".join(f"const v{n} = compute({n});\n" for n in range(20))
SINS = f'{FILLER}const apiKey = "{token()}";\n// @ts-ignore\nrun(eval(code));\ntry {{ go(); }} catch {{}}\n'
TESTS = (
    "def test_adds():\n    assert add(1, 2) == 3\n\n\ndef test_refuses():\n    with raises(E):\n        f()\n"
)


def session(project):
    """Begins now, and gives a function that reviews all that was done since."""
    root = str(project.root)
    since = anyio.run(mark, root)
    return lambda: places(judge(root, ReviewRequest(), anyio.run(own_ranges, root, since)))


def commit(project, files):
    project.write(files).commit()


@pytest.fixture
def pair(projects):
    """A repository, and a clone of it."""
    theirs = projects.plain({"a.ts": FILLER, "test_a.py": TESTS})
    ours = Folder(projects.base / "clone")
    ours.git(
        "clone", "-q", "-c", "user.name=Tests", "-c", "user.email=t@example.invalid", str(theirs.root), "."
    )
    return theirs, ours


@pytest.mark.parametrize(
    "files",
    [
        {"a.ts": "const top = 1;\n" + SINS + "const end = 1;\n"},
        {"a.ts": None, "moved/b.ts": SINS + "more();\n"},
        {"a.ts": SINS.replace("\n", "\r\n")},
        {"a.ts": "function wrapped() {\n" + SINS.replace("\n", "\n  ").replace('"', "'") + "}\n"},
        {"a.ts": SINS.replace("run(eval", "runAgain(eval").replace("apiKey", "secretKey")},
        {"a.ts": FILLER, "split.ts": SINS.removeprefix(FILLER)},
    ],
    ids=["shifted", "renamed", "line ends", "reformatted", "edited", "split"],
)
def test_old_faults_are_not_new(projects, review, files):
    assert places(review(projects.plain({"a.ts": SINS}).write(files))) == []


def test_a_copy_of_an_old_fault_is_new(projects, review):
    project = projects.plain({"a.ts": SINS}).write({"a.ts": SINS + "run(eval(code));\n"})
    assert places(review(project)) == [("eval", "a.ts", 25)]


def test_a_small_edit_can_make_a_fault(projects, review):
    before = 'eval("code");\ntry {\n  go();\n} catch (e) {\n  log(e);\n}\n'
    after = before.replace('"', "").replace("  log(e);\n", "")
    project = projects.plain({"a.ts": before}).write({"a.ts": after})
    assert places(review(project)) == [("eval", "a.ts", 1), ("empty-handler", "a.ts", 4)]


@pytest.mark.parametrize(
    ("files", "deleted"),
    [
        ({"test_a.py": TESTS.partition("\n\n\n")[0]}, "1 test deleted: `test_refuses`."),
        ({"test_a.py": TESTS.replace("def test_adds", "def _test_adds")}, "1 test deleted: `test_adds`."),
        ({"test_a.py": f'"""\n{TESTS}"""\n'}, "2 tests deleted: `test_adds`, `test_refuses`."),
        ({"test_a.py": None}, "2 tests deleted: `test_adds`, `test_refuses`."),
        ({"test_a.py": TESTS.replace("test_adds", "test_sums_two")}, None),
        ({"test_a.py": None, "tests/test_b.py": TESTS}, None),
        ({"test_a.py": TESTS.partition("\n\n\n")[0], "test_b.py": TESTS.partition("\n\n\n")[2]}, None),
    ],
)
def test_deleted_tests(projects, review, files, deleted):
    found = review(projects.plain({"test_a.py": TESTS}).write(files)).findings
    assert [(finding.message, finding.line) for finding in found] == ([(deleted, None)] if deleted else [])


@pytest.mark.parametrize(
    ("path", "test"),
    [
        ("a.test.ts", "it('adds', () => { check(); });\n"),
        ("a_test.go", "func TestAdds(t *testing.T) { check() }\n"),
        ("src/lib.rs", "#[test]\nfn adds() { check(); }\n"),
        ("ATest.java", "class A { @Test void adds() { check(); } }\n"),
    ],
)
def test_a_deleted_test_in_each_language(projects, review, path, test):
    project = projects.plain({path: f"// tests\n{test}"}).write({path: "// tests\n"})
    assert places(review(project)) == [("deleted-test", path, None)]


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_own_commits_are_reviewed_and_pulled_ones_are_not(pair, how):
    theirs, ours = pair
    commit(ours, {"earlier.ts": "debugger;\n"})
    found = session(ours)
    commit(ours, {"a.ts": FILLER + "debugger;\n"})
    commit(theirs, {"a.ts": "eval(x);\n" + FILLER, "b.ts": SINS, "test_a.py": None})
    ours.git("pull", "-q", "--no-edit", how)
    assert found() == [("debugger", "a.ts", 22)]
    ours.git("mv", "a.ts", "c.ts")
    assert found() == [("debugger", "c.ts", 22)]


def test_amending_an_earlier_commit_reviews_only_the_amendment(projects):
    project = projects.plain({"a.ts": SINS})
    found = session(project)
    project.write({"a.ts": SINS + "debugger;\n"}).git("commit", "-qa", "--amend", "--no-edit")
    assert found() == [("debugger", "a.ts", 25)]


def test_a_branch_switch_brings_nothing_and_takes_own_work_along(projects):
    project = projects.plain({"a.ts": FILLER})
    project.git("switch", "-qc", "other")
    commit(project, {"a.ts": SINS})
    project.git("switch", "-q", "main")
    found = session(project)
    commit(project, {"b.ts": "debugger;\n"})
    project.git("switch", "-q", "other")
    assert found() == []
    project.git("switch", "-q", "main")
    assert found() == [("debugger", "b.ts", 1)]


def test_a_merge_is_judged_by_what_neither_side_had(pair):
    theirs, ours = pair
    commit(ours, {"a.ts": FILLER + "ours();\n"})
    commit(theirs, {"a.ts": FILLER + "theirs();\n", "b.ts": SINS, "test_a.py": None})
    found = session(ours)
    with pytest.raises(AssertionError, match="CONFLICT"):
        ours.git("pull", "--no-rebase")
    assert found() == [("conflict-marker", "a.ts", 21)]
    ours.commit()
    assert found() == [("conflict-marker", "a.ts", 21)]


def test_commits_are_found_with_the_reflog_off(projects):
    project = projects.plain({"a.ts": SINS})
    project.git("config", "core.logAllRefUpdates", "false")
    project.write({".git/logs": None})
    found = session(project)
    commit(project, {"b.ts": "debugger;\n"})
    assert found() == [("debugger", "b.ts", 1)]


def test_before_and_after_the_first_commit(projects):
    project = projects.plain({"a.ts": "debugger;\n"}, git=False)
    project.git("init", "-q")
    found = session(project)
    assert found() == [("debugger", "a.ts", 1)]
    project.init_git()
    assert found() == [("debugger", "a.ts", 1)]


def test_without_git_the_edited_files_are_judged_whole(projects, review):
    project = projects.plain({"a.ts": "debugger;\n", "b.ts": "debugger;\n"}, git=False)
    result = review(project, edited=["b.ts", "gone.ts"])
    assert places(result) == [("debugger", "b.ts", 1)]
    assert "Without git" in result.as_answer()["formatted"]


@pytest.mark.parametrize("ignored", [False, True])
def test_a_project_inside_a_larger_repository(projects, review, ignored):
    outer = projects.plain({".gitignore": "web\n" if ignored else ""})
    outer.write({"web/a.ts": "debugger;\n", "b.ts": "debugger;\n"})
    assert places(review(Folder(outer.root / "web"))) == [("debugger", "a.ts", 1)]


def test_a_secret_that_is_only_staged(projects, review):
    project = projects.plain({"a.py": ""}).write({"a.py": f'API_KEY = "{token()}"\n'})
    project.git("add", "a.py")
    assert places(review(project.write({"a.py": "API_KEY = read()\n"}))) == [("secret", "a.py", None)]


def test_odd_files_are_read_or_named(projects, review):
    text, odd_name = "// é\ndebugger;\n", os.fsdecode(b"-\xff \n.ts")
    project = projects.plain({}).write(
        {
            "latin.ts": text.encode("latin-1"),
            "wide.ts": text.encode("utf-16"),
            odd_name: text,
            "picture.png": b"\x89PNG\0\0debugger",
            "link.ts": Path("latin.ts"),
            "lib/__pycache__/a.ts": text,
            "huge.log": "x\n" * (MAX_SOURCE_BYTES // 2 + 1),
        }
    )
    Folder(project.root / "nested").write({"a.ts": text}).init_git()
    result = review(project)
    assert places(result) == [("debugger", name, 2) for name in (odd_name, "latin.ts", "wide.ts")]
    assert not result.ok
    for name in ("picture.png", "link.ts", "lib/__pycache__/", "huge.log", "nested"):
        assert name in result.as_answer()["formatted"]


def test_a_ten_megabyte_diff(projects, review):
    rows = "".join(
        f"{n},customer {n},{n * 7919 % 1000} Long Street,key account,paid in full\n" for n in range(170_000)
    )
    assert len(rows) > 10 * 10**6
    project = projects.plain({"rows.csv": rows[:5000]}).write(
        {"rows.csv": f"{rows}ghp_{token()}\n{conflict()}"}
    )
    result = review(project)
    assert result.ok
    assert places(result) == [("secret", "rows.csv", 170_001), ("conflict-marker", "rows.csv", 170_002)]


def test_a_broken_repository_is_not_a_clean_review(projects, review):
    result = review(projects.plain({}).write({".git/index": "garbage", "a.ts": "debugger;\n"}))
    assert not result.ok
    assert "git status" in result.as_answer()["formatted"]


def test_reviewing_writes_nothing(projects, review):
    project = projects.plain({"a.ts": FILLER}).write({"a.ts": FILLER, "b.ts": SINS})
    before = {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}
    assert review(project).findings
    assert {path: path.stat().st_mtime_ns for path in project.root.rglob("*")} == before


def test_many_uncommitted_files_are_mentioned_and_are_no_finding(projects, review):
    project = projects.plain({}).write({f"{n}.txt": "text\n" for n in range(5)})
    clean = {"ok": True, "count": 0, "findings": [], "formatted": "No findings."}
    assert review(project).as_answer() == clean
    project.write({"5.txt": "text\n"})
    assert review(project).as_answer() == clean | {"formatted": "No findings. 6 files are uncommitted."}
    assert review(project, disabled=["uncommitted-files"]).as_answer() == clean


def test_narrowing_and_switching_off(projects, review):
    secret = f'const apiKey = "{token()}";\n'
    allowed = "// lidar-ignore: eval, stub\neval(a);\n"
    allowed += "eval(b); // lidar-ignore: eval\neval(c); // lidar-ignore: stub\n"
    project = projects.plain({}).write({"src/a.ts": allowed, "b.ts": secret})
    in_a, in_b = ("eval", "src/a.ts", 4), ("secret", "b.ts", 1)
    assert places(review(project)) == [in_b, in_a]
    assert places(review(project, files=["./src/"])) == [in_a]
    assert places(review(project, files=[str(project.root / "b.ts")])) == [in_b]
    assert places(review(project, exclude=["src"])) == [in_b]
    assert places(review(project, exclude=["*.ts", "!a.ts"])) == [in_a]
    assert places(review(project, disabled=["eval"])) == [in_b]
    assert places(review(project, scan_secrets=False)) == [in_a]
    for bad, cause in [
        ({"files": ["c.ts"]}, "no such"),
        ({"files": [".."]}, "outside"),
        ({"disabled": ["evil"]}, "'eval'"),
    ]:
        with pytest.raises(UserError, match=cause):
            review(project, **bad)


def test_keys_outlast_a_shift_and_tell_twins_apart(projects, review):
    project = projects.plain({}).write({"a.ts": "debugger;\ndebugger;\n"})
    keys = [finding.key for finding in review(project).findings]
    assert len(set(keys)) == 2
    project.write({"a.ts": f"{FILLER}debugger;\ndebugger;\n"})
    assert [finding.key for finding in review(project).findings] == keys


def test_a_lint_message_is_masked_by_its_line(projects, review):
    project = projects.plain({"a.py": 'password = "opensesame"\n'})
    (finding,) = review(project, style=[Diagnostic("a.py", 1, 1, "S105", "Hardcoded: 'opensesame'")]).findings
    assert (finding.category, finding.message) == ("style", "S105 Hardcoded: '[masked]'")
