"""Where gates come from: flowcast's JSON, our TOML and the built-in ones."""

import json
from pathlib import Path

import pytest

from lidar_engine.core.errors import UserError
from lidar_engine.gates import ConfigError, Gate, GateError, load_gates, merge_gates, run_gates
from lidar_engine.gates.builtin import builtin_gates, select_gates
from support.projects import Folder

JSON = ".flowcast/gates.json"
TOML = "lidar-harness.toml"


@pytest.fixture
def project(projects):
    return projects.plain({}, git=False)


def test_later_layers_override_field_by_field(project, own_home):
    users = {"test": {"cmd": "old", "onFail": "resume-fix", "timeout": 1}, "smoke": {"cmd": "smoke"}}
    Folder(own_home).write({JSON: json.dumps(users)})
    project.write({JSON: '{"gates": {"e2e": {"cmd": ["a", "b"]}, "test": {"cmd": "new"}}}'})
    project.write({TOML: "[gates.test]\ntimeout = 2.5\ncwd = 'web'\n"})
    test, smoke, e2e = load_gates(project.root)
    assert test == Gate("test", "new", cwd=f"{project.root}/web", on_fail="resume-fix", timeout_ms=2500)
    assert (smoke.cwd, e2e.cmd) == (str(project.root), ["a", "b"])


def test_dirs_replace_the_usual_folders(project):
    project.write({JSON: '{"usual": {"cmd": "x"}}', "other/gates.json": '{"other": {"cmd": "x"}}'})
    assert [gate.name for gate in load_gates(project.root, [project.root / "other"])] == ["other"]
    assert load_gates(project.root, []) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "shape", ['{"$schema": "s", "_comment": "说明", %s}', '{"version": 1, "gates": {%s}}']
)
def test_a_flowcast_file_works_unchanged(project, shape, encoding):
    entry = """ // the only gate\r
      "test": {"cmd": "curl http://x/* // y", /* kept */ "onFail": "resume-fix", "description": "d",
               "maxResumeAttempts": 3, "onExhausted": "return-fail", "timeout": 120000, "cwd": null,},
    """
    project.write({JSON: (shape % entry).encode(encoding)})
    [gate] = load_gates(project.root)
    assert (gate.cmd, gate.timeout_ms) == ("curl http://x/* // y", 120000)
    assert (gate.max_resume_attempts, gate.on_exhausted) == (3, "return-fail")


def test_a_gate_may_be_called_gates(project):
    project.write({JSON: '{"gates": {"cmd": "true"}}'})
    assert [gate.name for gate in load_gates(project.root)] == ["gates"]


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        (JSON, '{"mine": "true"}', "mine.* must be an object"),
        (JSON, '{"mine": {"onFail": "rollback"}}', "mine.* has no cmd"),
        (JSON, '{"mine": {"cmd": 5}}', "mine.*cmd must be"),
        (JSON, '{"mine": {"cmd": "x", "onFail": "autofx"}}', "mine.*onFail is 'autofx'"),
        (JSON, '{"mine": {"cmd": "x", "onFail": "autofix"}}', "mine.*autofixCmd"),
        (JSON, '{"mine": {"cmd": "x", "on_fail": "autofix"}}', "mine.*did you mean onFail"),
        (JSON, '{"mine": {"cmd": "x", "timeout": "5s"}}', "mine.*number of ms"),
        (JSON, '{"mine": {"cmd": "x", "cwd": "a/../.."}}', "mine.*outside the project"),
        (JSON, '{"mine": {"cmd": "x", "cwd": "link"}}', "mine.*outside the project"),
        (JSON, '{\n"mine": }', "not JSON: line 2"),
        (JSON, '{"gates": [{"cmd": "x"}]}', "must map names"),
        (TOML, "[gates.mine]\ncmd = 'x'\ntimout = 5", "mine.*did you mean timeout"),
        (TOML, "[gates]\nmine = 'x'", "mine"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(project, file, text, said):
    project.write({file: text, "link": Path("..")})
    with pytest.raises(ConfigError, match=said) as caught:
        load_gates(project.root)
    assert file in str(caught.value)


def test_merging_replaces_in_place_and_appends():
    merged = merge_gates([Gate("a", "1"), Gate("b", "1")], [Gate("c", "2"), Gate("a", "2")])
    assert [(gate.name, gate.cmd) for gate in merged] == [("a", "2"), ("b", "1"), ("c", "2")]


def test_built_in_gates_follow_the_manifests(project):
    scripts = {"format": "prettier --write .", "lint": "eslint .", "test": "vitest"}
    project.write({"package.json": json.dumps({"scripts": scripts}), "pnpm-lock.yaml": ""})
    assert {g.name: g.cmd for g in builtin_gates(project.root)} == {
        "lint": "pnpm run lint",
        "test": "pnpm run test",
    }
    project.write({"Cargo.toml": ""})
    assert builtin_gates(project.root)[-1].cmd == "pnpm run test && cargo test --workspace"


def test_built_in_gates_run_only_when_named_and_give_way_to_the_projects(project):
    project.write({"go.mod": ""})
    configured = [Gate("build", "make"), Gate("test", "make test")]
    assert select_gates(project.root, configured, None) == configured
    named = select_gates(project.root, configured, ["test", "build", "lint"])
    assert [gate.cmd for gate in named] == ["go vet ./...", "make", "make test"]
    with pytest.raises(UserError, match=r"'tset'; the gates are format, lint, build, test"):
        select_gates(project.root, configured, ["tset"])


@pytest.mark.anyio
async def test_the_built_in_python_gates_judge_real_code(projects, python_tools):
    project = projects.python({"a.py": "x = 1\n"})
    named = select_gates(project.root, [], ["format", "lint"])
    assert len(await run_gates(named)) == 2
    project.write({"a.py": "import  os\n"})
    with pytest.raises(GateError) as caught:
        await run_gates(named, parallel=True)
    assert len(caught.value.failures) == 2 and "F401" in caught.value.failures[1].output
    assert project.git("status", "--porcelain") == "M a.py"
