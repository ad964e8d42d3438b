"""A hook answers from the early errors of a real tsc, and the exact run has the last word."""

import pytest

from support.asking import Asker, listed, tally
from support.hook_calls import Hooks
from support.marks import Marks
from support.projects import tsconfig, wait_until

pytestmark = pytest.mark.slow

# Loaded into tsc's worker, to hold back the exact result, add a false early error, or fail the run.
FAULTS = """
const fs = require("node:fs"), { join } = require("node:path");
const has = (name) => fs.existsSync(join(__dirname, name));
const stringify = JSON.stringify;
let early;
JSON.stringify = (value, ...rest) => {
  // Only the edited file's errors come early, so that the exact run has one to add.
  if (value?.early?.[0].file.endsWith("/a.ts")) {
    early = value.early;
    if (has("false")) early.push({ ...early[0], line: 1, code: 9999, message: "Untrue." });
  }
  if (value?.early) value = { early };
  if (value?.diagnostics) {
    while (has("hold")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    if (has("fail")) value = { failure: "the compiler gave up" };
  }
  return stringify(value, ...rest);
};
"""
OLD = 'export const old: number = "x";\n'
GOOD = f"export const first = 1;\n{OLD}export const value = 1;\n"
# It changes a type that reaches `far.ts` through `near.ts`.
BAD = f'export const first = 1;\n{OLD}export const value = "x";\nexport const wrong: boolean = 2;\n'
FILES = {
    "tsconfig.json": tsconfig(lib=["es5"], noUnusedLocals=True),
    "src/a.ts": GOOD,
    "src/near.ts": 'import { value } from "./a";\nexport const passed = value;\n',
    "src/far.ts": 'import { passed } from "./near";\nexport const used: number = passed;\n',
}


class Project:
    def __init__(self, projects, monkeypatch, settings="hook_wait = 30"):
        self.faults = projects.outside()
        (self.faults / "faults.cjs").write_text(FAULTS)
        monkeypatch.setenv("NODE_OPTIONS", f"--require {self.faults / 'faults.cjs'}")
        self.folder = projects.typescript(FILES | {"lidar-harness.toml": f"review_every = 0\n{settings}"})
        self.other = Asker(self.folder)
        self.other.pgo(waitSeconds=60)
        self.agent = Hooks(self.folder).ready()

    def fault(self, *names):
        for name in names:
            (self.faults / name).touch()

    def finish(self):
        (self.faults / "hold").unlink()
        return self.other.pgo(waitSeconds=60)


@pytest.fixture
def project(projects, monkeypatch):
    return Project(projects, monkeypatch)


def test_an_early_error_is_told_at_once_and_the_rest_with_the_next_event(project):
    project.fault("hold")
    told = project.agent.write("src/a.ts", BAD)
    assert "1 new error" in told and "src/a.ts:4" in told and told.endswith("\nStill checking: tsc.")
    project.finish()
    told = project.agent.read()
    assert "src/far.ts:2" in told and "src/a.ts:4" not in told and "withdrawn" not in told
    assert "fix the 2 errors" in project.agent.refusal()


def test_an_early_result_with_nothing_to_tell_is_not_taken_for_clean(projects, monkeypatch):
    project = Project(projects, monkeypatch, "hook_wait = 1")
    project.fault("hold")
    # It has the old error on another line, and an unused variable, which hooks leave for the stop.
    text = "const unused = 1;\n" + GOOD.replace("value = 1", 'value = "x"')
    assert project.agent.write("src/a.ts", text) == "lidar-harness: Still checking: tsc."
    assert wait_until(lambda: listed(project.other.pgo(waitSeconds=0))) == ["src/a.ts:1"]
    assert listed(project.finish()) == ["src/far.ts:2"]


def test_an_early_result_of_an_older_text_is_not_told(projects, monkeypatch):
    project = Project(projects, monkeypatch, "hook_wait = 0.3\nwait = 0.3")
    project.fault("hold")
    project.folder.write({"src/a.ts": BAD})
    assert wait_until(lambda: listed(project.other.pgo())) == ["src/a.ts:4"]
    assert "src/a.ts:4" in project.agent.write("src/other.md", "")
    assert "src/a.ts" not in project.agent.refusal()
    late = Hooks(project.folder, agent_id="late")
    assert late.write("src/near.ts", "export const passed = 1;\n") == "lidar-harness: Still checking: tsc."
    project.folder.write({"src/a.ts": GOOD})
    answer = project.finish()
    assert tally(answer) == (0, 1, True) and "withdrawn" not in answer["message"]


def test_a_false_early_error_is_withdrawn_once_for_each_reader_that_was_told(project):
    helper, bystander = (Hooks(project.folder, agent_id=name) for name in ("helper", "bystander"))
    project.fault("hold", "false")
    assert "TS9999" in project.agent.write("src/a.ts", BAD) and "TS9999" in helper.read()
    assert tally(project.other.pgo(waitSeconds=0)) == (2, 3, False)
    message = project.finish()["message"]
    assert "1 early error withdrawn" in message and "src/a.ts:1 TS9999" in message and "0 fixed" in message
    assert "withdrawn" not in project.other.pgo()["message"]

    # The agent's next event comes only after another edit, and a route that was wrong is not believed again.
    project.fault("hold")
    told = project.agent.write(
        "src/a.ts",
        BAD.replace('"x";\nexport const wrong', "true;\nexport const also: string = 3;\nexport const wrong"),
    )
    assert "withdrawn" in told and "src/a.ts:4" in told and "Untrue" not in told
    project.finish()
    assert "withdrawn" in helper.read()
    assert "withdrawn" not in project.agent.read() + helper.read() + bystander.read()


def test_an_early_error_is_no_open_error_after_a_failed_run_and_is_decided_after_a_restart(project):
    project.fault("hold", "false", "fail")
    assert "TS9999" in project.agent.write("src/a.ts", BAD)
    answer = project.finish()
    assert tally(answer) == (0, 1, False) and "tsc failed" in answer["message"]
    output = project.agent.stop()
    assert "decision" not in output and "tsc failed" in output["systemMessage"]

    project.other.kill_daemon()
    (project.faults / "fail").unlink()
    project.other.pgo(waitSeconds=60)
    told = project.agent.read()
    assert "withdrawn" in told and "src/far.ts:2" in told and "src/a.ts:4" not in told


def test_a_quick_linter_is_waited_for_and_a_slow_one_is_not(projects, monkeypatch):
    marks = Marks(projects, {})
    project = Project(projects, monkeypatch, "hook_wait = 30\n" + marks.config)
    project.fault("hold")
    project.folder.write({"a.txt": "BAD\n"})
    told = project.agent.write("src/a.ts", BAD)
    assert "a.txt:1" in told and "src/a.ts:4" in told and told.endswith("Still checking: tsc.")
    project.finish()
    project.agent.write("src/a.ts", GOOD)

    project.fault("hold")
    marks.hold()
    project.folder.write({"b.txt": "BAD\n"})
    told = project.agent.write("src/a.ts", BAD)
    assert "src/a.ts:4" in told and "marks" in told.splitlines()[-1]
    marks.release()
    project.finish()
    assert "b.txt:1" in project.agent.read()
