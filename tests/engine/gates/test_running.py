"""Gates under their policies, in order and in parallel."""

import tracemalloc

import anyio
import pytest

from lidar_engine import gates
from lidar_engine.gates import ConfigError, Gate, GateError, GateEvent, GateResult, run_gate, run_gates
from support.guarding import DETACHED_SLEEPER
from support.projects import is_alive

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


async def failure(*listed, **options):
    with pytest.raises(GateError) as caught:
        await run_gates(listed, **options)
    return caught.value


def autofixing(name, cmd, fix):
    return Gate(name, cmd, on_fail="autofix", autofix_cmd=fix)


def test_the_public_names():
    functions = "run_gate run_gates load_gates merge_gates is_dry_run capture_baseline with_self_mod_guard"
    notes = "write_failure_context read_and_consume_failure_context"
    types = "Gate GateResult GateEvent GateError GuardError ConfigError"
    assert sorted(gates.__all__) == sorted(f"{functions} {notes} {types}".split())


@pytest.mark.parametrize("cmd", ["echo a; echo b >&2", ["echo a; echo b >&2"], ["printf", r"%s\n", "a", "b"]])
async def test_a_green_gate_gives_both_streams(cmd):
    assert await run_gate(Gate("ok", cmd)) == GateResult("ok", True, 1, "a\nb\n")


async def test_argv_reaches_no_shell():
    assert (await run_gate(Gate("echo", ["echo", "$HOME; false"]))).output == "$HOME; false\n"


async def test_a_red_gate_raises_and_stops_the_rest(folder):
    error = await failure(Gate("a", "true"), Gate("b", "echo why; exit 3"), Gate("c", "touch ran"))
    assert (error.gate, error.output, error.exit_code) == ("b", "why\n", 3)
    assert [result.passed for result in error.results] == [True, False]
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("gate", "code", "said"),
    [
        (Gate("g", ["no-such-program", "x"]), 127, "no-such-program"),
        (Gate("g", "true", cwd="gone"), 127, "gone"),
        (Gate("g", "kill -9 $$"), 137, ""),
    ],
)
async def test_a_gate_that_cannot_start_or_is_killed_is_red(gate, code, said):
    error = await failure(gate)
    assert error.exit_code == code and said in error.output


@pytest.mark.parametrize(
    "fields",
    [{"cmd": " "}, {"cmd": []}, {"on_fail": "retry"}, {"on_fail": "autofix"}, {"timeout_ms": -1}],
)
def test_a_bad_gate_is_refused_by_name(fields):
    with pytest.raises(ConfigError, match="mine"):
        Gate(**{"name": "mine", "cmd": "true"} | fields)


async def test_an_autofix_is_judged_by_the_gate_and_not_by_its_own_status():
    result = await run_gate(autofixing("fmt", "test -f done", "touch done; exit 1"))
    assert (result.passed, result.attempts, result.autofixed, result.resume_fixed) == (True, 2, True, False)
    error = await failure(autofixing("fmt", "echo still; false", "echo broken; exit 9"))
    assert error.results[0].attempts == 2 and "still" in error.output and "broken" in error.output


async def test_resume_fix_may_be_plain_or_async_and_the_gates_own_wins(folder):
    async def own(output, gate):
        (folder / gate.name).write_text(output)
        return True

    def shared(output, gate):
        (folder / gate.name).write_text("shared")
        return True

    first = Gate("a", "test -f a || { echo why; false; }", on_fail="resume-fix", resume_fix=own)
    results = await run_gates([first, Gate("b", "test -f b", on_fail="resume-fix")], resume_fix=shared)
    assert [result.resume_fixed for result in results] == [True, True]
    assert ((folder / "a").read_text(), (folder / "b").read_text()) == ("why\n", "shared")


@pytest.mark.parametrize(
    ("fields", "attempts"),
    [
        ({}, 1),
        ({"resume_fix": lambda *_: False}, 1),
        ({"resume_fix": lambda *_: True}, 2),
        ({"resume_fix": lambda *_: True, "max_resume_attempts": 3}, 4),
        ({"resume_cmd": "false"}, 1),
        ({"resume_cmd": "true", "max_resume_attempts": 2}, 3),
    ],
)
async def test_resume_fix_gives_up(fields, attempts):
    error = await failure(Gate("test", "false", on_fail="resume-fix", **fields))
    assert error.results[0].attempts == attempts


async def test_return_fail_reports_without_raising():
    results = await run_gates([Gate("a", "exit 4", on_exhausted="return-fail"), Gate("b", "true")])
    assert [(result.passed, result.exit_code) for result in results] == [(False, 4), (True, 0)]


@pytest.mark.parametrize("parallel", [False, True])
async def test_a_fix_that_breaks_a_passed_gate_is_caught(parallel):
    breaking = autofixing("fmt", "test -f done", "touch done broken")
    error = await failure(Gate("test", "test ! -f broken"), breaking, parallel=parallel)
    assert error.gate == "test"


async def test_a_passed_gate_may_fix_again_after_a_later_fix():
    fmt = autofixing("fmt", "test -f tidy", "touch tidy")
    test = Gate("test", "test -f done", on_fail="resume-fix", resume_cmd="touch done; rm tidy")
    results = await run_gates([fmt, test])
    assert [(result.passed, result.attempts) for result in results] == [(True, 4), (True, 3)]


async def test_two_fixes_that_fight_end_red():
    error = await failure(autofixing("on", "test -f f", "touch f"), autofixing("off", "test ! -f f", "rm f"))
    assert "keeps undoing" in error.output


async def test_parallel_gates_overlap_and_every_failure_is_reported():
    meet = "touch {}; until test -f {}; do sleep 0.02; done; exit {}"
    a, b = (Gate(x, meet.format(x, y, code), timeout_ms=60_000) for x, y, code in ("ab3", "ba4"))
    error = await failure(a, b, Gate("c", "true"), parallel=True)
    assert [(r.name, r.exit_code) for r in error.results] == [("a", 3), ("b", 4), ("c", 0)]
    assert "'a'" in str(error) and "'b'" in str(error)


async def test_gates_that_change_files_run_alone_in_a_parallel_run():
    alone = "mkdir busy && sleep 0.1 && rmdir busy"
    fixers = [autofixing(name, f"test -f {name}", f"{alone} && touch {name}") for name in "ab"]
    results = await run_gates([Gate("reader", alone), *fixers], parallel=True)
    assert [(result.name, result.passed) for result in results] == [
        ("reader", True),
        ("a", True),
        ("b", True),
    ]


STUBBORN_TREE = f"""
trap 'exit 0' TERM
(trap '' TERM; exec sleep 60) & echo $! > pids
({DETACHED_SLEEPER} >> pids &)
wait
"""


async def test_a_timeout_is_red_whatever_the_status():
    error = await failure(Gate("slow", "trap 'exit 0' TERM; sleep 60 & wait", timeout_ms=300))
    assert error.exit_code == 124 and "timed out after 300 ms" in error.output


async def test_a_stopped_gate_takes_its_whole_tree_with_it(folder):
    pids = folder / "pids"
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run_gate, Gate("slow", STUBBORN_TREE))
        with anyio.fail_after(30):
            while not pids.exists() or len(pids.read_text().split()) < 2:
                await anyio.sleep(0.02)
        tasks.cancel_scope.cancel()
    assert not any(map(is_alive, pids.read_text().split()))


async def test_long_output_keeps_its_ends_in_bounded_memory():
    tracemalloc.start()
    try:
        result = await run_gate(Gate("loud", "echo first; yes 错误🙂 | head -n 4000000; echo last"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first\n") and result.output.endswith("last\n")
    assert "characters left out" in result.output and "\ufffd" not in result.output
    assert len(result.output) < 70_000 and peak < 10_000_000


async def test_events_and_an_observer_that_raises():
    shared, own = [], []

    async def broken(event):
        own.append(event)
        raise RuntimeError

    error = await failure(Gate("a", "true", on_event=broken), Gate("b", "exit 7"), on_event=shared.append)
    assert error.gate == "b"
    assert (own, shared) == ([GateEvent("a", "pass", 1, 0)], [GateEvent("b", "fail", 1, 7)])


@pytest.mark.parametrize("variable", ["LIDAR_HARNESS_DRY_RUN", "FLOWCAST_DRY_RUN"])
async def test_a_dry_run_starts_nothing(variable, monkeypatch, folder):
    for off in ("", "0", "false"):
        monkeypatch.setenv(variable, off)
        assert not gates.is_dry_run()
    monkeypatch.setenv(variable, "1")
    result = await run_gate(autofixing("g", "touch ran; false", "touch ran"))
    assert (result.passed, result.attempts, result.dry_run) == (True, 1, True)
    assert not (folder / "ran").exists()
