"""Merging forgives none of a session's own errors, and blames it for nobody else's."""

import pytest

from support.asking import Asker, listed, started
from support.hook_calls import PATIENT, Hooks
from support.marks import Marks
from support.toolchains import sh

pytestmark = pytest.mark.slow
LONG = {"waitSeconds": 120}


def shell(hooks, command):
    hooks.send("PreToolUse", tool_name="Bash", tool_input={"command": command})
    sh("sh", "-ec", command, cwd=hooks.folder.root)
    return hooks.after("Bash", command=command)


def at_work(folder, **fields):
    hooks = Hooks(folder, **fields).ready()
    hooks.prompt()
    return hooks


@pytest.fixture
def main(projects):
    return Marks(projects, {"a.txt": "fine\n"}, PATIENT).folder


@pytest.mark.parametrize(
    "bring", ["merge -q", "merge -q --no-ff --no-edit", "cherry-pick", "rebase -q", "reset -q --hard"]
)
def test_work_that_one_shell_call_commits_elsewhere_and_brings_back(main, bring):
    hooks = at_work(main)
    commit = "git worktree add -q -b task ../task; echo BAD > ../task/a.txt; git -C ../task commit -qam work"
    shell(hooks, f"{commit}; git {bring} task; git worktree remove ../task; git branch -qD task")
    assert "a.txt:1" in hooks.refusal()


def test_a_parent_answers_for_what_its_sub_agent_brings_back(projects, main):
    parent, tree = at_work(main), projects.worktree(main, "task")
    helper = Hooks(tree, agent_id="helper", env={"CLAUDE_PROJECT_DIR": str(main.root)})
    helper.send("SubagentStart")
    helper.write("a.txt", "BAD\n")
    tree.commit()
    assert helper.refusal() and not helper.refusal(again=True)
    main.git("worktree", "remove", tree.root)
    shell(parent, "git merge -q task")
    assert "a.txt:1" in parent.refusal()


def test_a_session_without_hooks_keeps_its_own_commit_open(projects, main):
    asker = started(main)
    projects.worktree(main, "task").write({"a.txt": "BAD\n"}).commit()
    main.git("merge", "--quiet", "task")
    asker.pgo(**LONG)
    assert listed(asker.ask("list"), "errors") == ["a.txt:1"]


def test_a_commit_that_a_person_made_meanwhile_joins_the_baseline(projects, main):
    hooks = at_work(main)
    projects.worktree(main, "theirs").write({"a.txt": "BAD\n"}).commit()
    assert "joins the baseline" in shell(hooks, "git merge -q theirs")
    assert hooks.refusal() == ""


def test_another_agents_commit_joins_the_baseline_though_it_fell_in_our_shell_call(projects, main):
    hooks, tree = at_work(main), projects.worktree(main, "theirs")
    other = at_work(tree, session="other")
    hooks.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    shell(other, "echo BAD > a.txt; git commit -qam work")
    main.git("merge", "--quiet", "theirs")
    assert "joins the baseline" in hooks.after("Bash", command="make")


@pytest.mark.parametrize("bring", ["merge -q --no-edit", "rebase -q"])
def test_an_error_that_exists_only_in_the_merge_stays_open(projects, bring):
    main = projects.typescript({"src/a.ts": "export const one = 1;\n", "lidar-harness.toml": PATIENT})
    theirs = {"src/b.ts": 'export { one } from "./a";\n', "src/c.ts": 'export const n: 1 = "theirs";\n'}
    projects.worktree(main, "theirs").write(theirs).commit()
    hooks = at_work(main)
    assert hooks.write("src/a.ts", "export const two = 2;\n") == ""
    shell(hooks, "git commit -qam rename")
    shell(hooks, f"git {bring} theirs")
    refusal = hooks.refusal()
    assert "src/b.ts:1" in refusal and "src/c.ts" not in refusal
    asker = Asker(main)
    asker.session = "one"
    assert listed(asker.ask("list"), "errors") == ["src/b.ts:1"]
