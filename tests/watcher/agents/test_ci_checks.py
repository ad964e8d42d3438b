"""The project's own checks in a session: when they run, what is new, and what is said of those that don't."""

import json
from pathlib import Path

import pytest

from lidar_engine.core.places import state_home
from support.asking import Asker, started, tally
from support.ci import CI, KITCHEN, running
from support.hook_calls import PATIENT, Hooks
from support.marks import Marks
from support.projects import HARNESS, wait_until

LONG = {"waitSeconds": 100}
CHECKED = KITCHEN | running("sh rules.sh")
WITHOUT_MYPY = f"{PATIENT}\n[checkers.mypy]\nenabled = false\n[checkers.ty]\nenabled = false"
VEAL = {"menus/dinner.txt": "veal\n"}
# It stops at its first failing part, as most scripts do.
IN_TWO_PARTS = "set -e\nsh rules.sh menus/lunch.txt\n! grep -Hn TODO notes.md\n"


def at_work(folder):
    agent = Hooks(folder).ready()
    agent.prompt()
    return agent


def logging(projects, script=""):
    """A check that notes each of its runs, and waits while a file named `hold` lies beside the log."""
    outside = projects.outside()
    (outside / "runs").touch()
    lint = f"echo $PWD >> {outside}/runs\nwhile [ -e {outside}/hold ]; do sleep 0.02; done\n{script}"
    return {"lint.sh": lint} | running("sh lint.sh"), outside


def runs(outside):
    return (outside / "runs").read_text().splitlines()


def test_a_failing_check_refuses_the_stop_and_no_edit_hears_of_it(projects):
    agent = at_work(projects.plain(CHECKED))
    assert agent.write("menus/lunch.txt", "veal\n") == ""
    assert f"{CI}:6:1 rules `sh rules.sh` fails: The lunch menu" in agent.refusal()
    agent.write("menus/lunch.txt", "salad\n")
    assert agent.stop(again=True) == {}


def test_of_a_check_that_failed_at_the_start_only_new_lines_are_told(projects):
    agent = at_work(projects.plain(CHECKED | VEAL))
    agent.write("menus/lunch.txt", "salad\n")
    output = agent.stop()
    assert "decision" not in output and "may have stopped early" in output["systemMessage"]
    agent.write("menus/lunch.txt", "veal\n")
    reason = agent.refusal()
    assert "lunch menu" in reason and "dinner menu" not in reason
    agent.write("menus/lunch.txt", "rice\n")
    assert agent.stop(again=True) == {}


@pytest.mark.slow
def test_a_further_failure_is_new_and_one_that_was_seen_fixed_is_new_again(projects):
    folder = projects.plain(CHECKED | VEAL)
    agent = started(folder)
    for files, expected in [
        ({"menus/lunch.txt": "veal"}, (1, 2, False)),
        ({"notes.md": "no change to the output"}, (0, 2, False)),
        ({"menus/supper.txt": "veal"}, (1, 2, False)),
        ({"menus/lunch.txt": "rice", "menus/dinner.txt": "rice"}, (0, 2, False)),
        ({"menus/supper.txt": None}, (0, 0, True)),
        (VEAL, (1, 1, False)),
    ]:
        folder.write(files)
        assert tally(agent.pgo(**LONG)) == expected, files
        agent.kill_daemon()


def test_an_old_finding_that_a_new_failure_hid_is_not_new_when_it_returns(projects):
    folder = projects.plain(KITCHEN | running("sh lint.sh") | {"lint.sh": IN_TWO_PARTS, "notes.md": "TODO\n"})
    agent = started(folder)
    folder.write({"menus/lunch.txt": "veal\n"})
    assert tally(agent.pgo(**LONG)) == (1, 2, False)
    folder.write({"menus/lunch.txt": "rice\n"})
    assert tally(agent.pgo(**LONG)) == (0, 1, True)


def test_old_findings_hide_no_failure_that_has_no_usual_form(projects):
    lint = "grep -Hn TODO notes.md; sh rules.sh; exit 1"
    folder = projects.plain(KITCHEN | running("sh lint.sh") | {"lint.sh": lint, "notes.md": "TODO\n"})
    agent = started(folder)
    folder.write({"notes.md": "TODO\nTODO too\n", "menus/lunch.txt": "veal\n"})
    assert [entry[:10] for entry in agent.pgo(**LONG)["newErrors"]] == ["notes.md:2"]
    folder.write({"notes.md": "TODO\n"})
    [entry] = agent.pgo(**LONG)["newErrors"]
    assert "lunch menu" in entry
    assert "lunch menu" in folder.cli("check", "--since", "HEAD").stdout


@pytest.mark.slow
def test_the_log_of_a_check_that_failed_at_the_start_is_not_new(projects):
    log = 'echo "level=info msg=invalid_issue,$(ls menus | xargs)"; sh rules.sh'
    agent = at_work(projects.plain(KITCHEN | VEAL | {"lint.sh": log} | running("sh lint.sh")))
    agent.write("menus/tea.txt", "cake\n")
    assert agent.refusal() == ""
    agent.write("menus/tea.txt", "veal\n")
    assert "tea menu" in agent.refusal()


def test_check_since_and_the_guard_give_the_same_verdict(projects):
    folder = projects.plain(CHECKED | VEAL)
    assert [folder.cli("check", *flags).returncode for flags in ([], ["--since", "HEAD"])] == [1, 0]
    assert folder.cli("guard", "--", "sh", "-c", "echo veal > menus/lunch.txt").returncode == 1
    assert folder.cli("guard", "--", "sh", "-c", "echo rice > menus/lunch.txt").returncode == 0
    done = folder.write({"menus/lunch.txt": "veal"}).cli("check", "--since", "HEAD")
    assert done.returncode == 1 and "lunch menu" in done.stdout and "dinner menu" not in done.stdout


def test_a_ci_that_calls_us_is_checked_once(projects):
    files, outside = logging(projects, f"{HARNESS} check\n")
    folder = projects.plain(files | running("sh lint.sh", "lidar-harness check --since origin/main"))
    done = folder.cli("check", "--format", "json")
    assert [each["name"] for each in json.loads(done.stdout)["checkers"]] == ["lint"]
    assert done.returncode == 0 and len(runs(outside)) == 1


def test_a_check_runs_once_for_a_content_and_on_the_start_only_if_it_fails(projects):
    files, outside = logging(projects, "sh rules.sh")
    agent = at_work(projects.plain(KITCHEN | files))
    state = Path(state_home())
    for text, stored in (("rice\n", 1), ("beans\n", 2), ("rice\n", 2)):
        agent.write("menus/lunch.txt", text)
        assert agent.stop() == {}
        # A result is stored just after its answer, and an edit in between would call that off.
        wait_until(lambda count=stored: len(list(state.glob("caches/*/checked/*/*"))) >= count)
    assert len(runs(outside)) == 2 and agent.folder.cli("check").returncode == 0
    assert len(runs(outside)) == 2 and not any("earlier" in folder for folder in runs(outside))


@pytest.mark.slow
def test_a_slow_check_holds_up_no_edit_and_waits_until_nothing_is_open(projects):
    files, outside = logging(projects, "sleep 1.2")
    marks = Marks(projects, files | {"a.txt": "fine\n"})
    agent = started(marks.folder)
    assert agent.pgo(**LONG)["converged"]
    (outside / "hold").touch()
    marks.folder.write({"a.txt": "BAD\n"})
    answer = agent.pgo(**LONG)
    assert tally(answer) == (1, 1, False) and "Yet to run" in answer["message"] and len(runs(outside)) == 1
    marks.folder.write({"a.txt": "finer\n"})
    answer = agent.pgo()
    assert tally(answer) == (0, 0, False) and "Still checking: lint" in answer["message"]
    wait_until(lambda: len(runs(outside)) == 2)
    marks.folder.write({"a.txt": "finest\n"})  # which ends that run
    assert not agent.pgo()["converged"]
    wait_until(lambda: len(runs(outside)) == 3)
    (outside / "hold").unlink()
    assert agent.pgo()["converged"] and len(runs(outside)) == 3


@pytest.mark.slow
def test_a_pause_starts_the_checks_at_low_priority(projects):
    files, outside = logging(projects)
    files["lint.sh"] += f"sleep 0.2; nice > {outside}/niceness"
    agent = at_work(projects.plain(files))
    agent.write("notes.md", "one\n")
    wait_until(lambda: (outside / "niceness").exists() and (outside / "niceness").read_text())
    assert int((outside / "niceness").read_text()) >= 10
    assert agent.stop() == {} and len(runs(outside)) == 1


def test_a_build_runs_once_for_all_the_checks_after_it(projects):
    files, outside = logging(projects, "cp -r menus built")
    steps = running("sh build.sh", "sh check.sh built/lunch.txt", "sh check.sh built/dinner.txt")
    scripts = {"build.sh": files["lint.sh"], "check.sh": KITCHEN["rules.sh"], ".gitignore": "built\n"}
    folder = projects.plain(KITCHEN | steps | scripts)
    agent = started(folder)
    assert agent.pgo(**LONG)["converged"]
    folder.write(VEAL)
    [entry] = agent.pgo(**LONG)["newErrors"]
    assert "dinner menu" in entry and len(runs(outside)) == 2


def test_the_user_hears_what_is_not_run_at_the_first_stop_and_when_that_changes(projects):
    steps = running("sh rules.sh", "spell-o-matic --check", "sh lint.sh", "pytest")
    agent = at_work(projects.plain(KITCHEN | steps | {"lint.sh": "true"}))
    heard = []
    for name, text in (("a.md", "one"), ("a.md", "two"), ("lint.sh", "style-o-matic")):
        agent.write(name, text)
        heard.append(agent.stop().get("systemMessage", "").partition(". ")[0])
    opening = "lidar-harness: not run here: "
    assert heard == [f"{opening}spell-o-matic, tests", "", f"{opening}lint, spell-o-matic, tests"]
    done = agent.folder.cli("check")
    assert done.returncode == 0 and "`style-o-matic` is not installed" in done.stderr


def test_checks_that_cannot_run_are_no_checkers(projects):
    folder = projects.plain(running("sh lint.sh") | {"lint.sh": "spell-o-matic"})
    assert not Asker(folder).pgo(**LONG)["converged"]
    assert folder.cli("check").returncode == 2


@pytest.mark.slow
def test_a_finding_that_a_check_repeats_is_told_once_and_a_guess_refuses_nothing(projects):
    files = running("sh lint.sh") | {"lint.sh": "ruff check shop", "lidar-harness.toml": WITHOUT_MYPY}
    agent = at_work(projects.python(files | {"shop/a.py": "", "tools/b.py": ""}))
    assert "tools/b.py:1:7 F821 warning" in agent.write("tools/b.py", "print(x)\n")
    assert agent.refusal() == ""
    agent.write("shop/a.py", "print(x)\n")
    assert agent.refusal().count("shop/a.py:1") == 1
    listed = json.loads(agent.folder.cli("check", "--format", "json").stdout)["errors"]
    assert [(row["file"], row["severity"]) for row in listed] == [
        ("shop/a.py", "error"),
        ("tools/b.py", "warning"),
    ]


def test_a_checker_that_is_broken_elsewhere_holds_nothing_back_until_its_folder_is_touched(projects):
    site = {"site/package.json": "{}", "site/tsconfig.json": "{}", "site/menu.ts": ""}
    folder = Marks(projects, site | {"a.txt": "fine\n"}).folder
    agent = Asker(folder)
    assert "Not run: tsc:site" in agent.ask("init")["message"]
    folder.write({"a.txt": "finer\n"})
    assert agent.pgo()["converged"] and folder.cli("check").returncode == 0
    folder.write({"site/menu.ts": "export {};\n"})
    assert "tsc:site failed" in agent.pgo()["message"] and folder.cli("check").returncode == 2


def test_a_checker_that_was_seen_broken_at_the_start_stays_excused_when_its_inputs_change(projects):
    marks = Marks(projects, {"site/page.md": "", "a.txt": "fine\n"})
    table = '[checkers."links:site"]\ncommand = ["absent-tool"]\ninclude = ["*.txt"]\n'
    agent = started(marks.folder.write({"lidar-harness.toml": marks.config + table}))
    marks.folder.write({"a.txt": "finer\n"})
    assert agent.pgo()["converged"]


def test_a_command_of_the_configs_can_wait_for_the_stop(projects):
    config = f'{PATIENT}\n[checkers.rules]\ncommand = "sh rules.sh"\nwhen = "stop"\n'
    agent = at_work(projects.plain(KITCHEN | {"lidar-harness.toml": config}))
    assert agent.write("menus/lunch.txt", "veal\n") == ""
    assert "lidar-harness.toml:3:1 rules `sh rules.sh` fails: The lunch menu" in agent.refusal()


def test_doctor_shows_each_check_with_its_origin_its_state_and_its_time(projects):
    folder = projects.plain(CHECKED)
    assert started(folder).pgo(**LONG)["converged"]
    section = folder.cli("doctor").stdout.partition("CI check rules")[2].partition("\n\n")[0]
    assert f"the `main` job in {CI}" in section and "up to date (last run: " in section
