"""After `install`, the real clients put new errors, and no old one, in front of a scripted model."""

import json
import shutil

import pytest

from support.agent_clients import Claude, Codex, Copilot, Gemini, OpenCode, Qwen
from support.hook_calls import PATIENT

pytestmark = pytest.mark.clients

BROKEN = 'export const count: number = "three";\n'
REFUSAL = "before you finish, fix"
MENDED = "export const count: number = 3;\n"
OLD, WRITTEN, FROM_SHELL = "src/old.ts:1", "src/written.ts:1:14 TS2322", "src/copied.ts:1:14 TS2322"


@pytest.fixture
def project(projects):
    files = {
        "src/old.ts": 'export const old: boolean = "no";\n',
        "lidar-harness.toml": PATIENT,
    }
    return projects.typescript(files)


def installed(kind, project):
    client = kind(project)
    client.cli("install", kind.name)
    return client


def mentions(requests, text):
    """How often each request holds the text. A request repeats all that came before it."""
    return [request.count(text) for request in requests]


def pgo_answer(new, converged):
    """The start of harness_pgo's answer, as it looks inside a request."""
    return json.dumps(f'"converged":{json.dumps(converged)},"autoReset":false,"newErrorCount":{new},')[1:-1]


@pytest.mark.parametrize(
    ("kind", "installs"),
    [
        *((kind, [kind.name]) for kind in (OpenCode, Codex, Gemini, Qwen)),
        (Claude, ["claude", "claude --user"]),
        (Copilot, ["claude"]),
        (Copilot, ["copilot", "claude", "copilot --user"]),
    ],
    ids=lambda value: getattr(value, "name", None) or ", ".join(value),
)
def test_the_next_request_holds_the_new_error_and_no_old_one(kind, installs, project):
    client = kind(project)
    for arguments in installs:
        client.cli("install", *arguments.split())
    client.cli("trust")
    requests = client.run(
        [client.harness("harness_pgo")],
        [client.write("src/written.ts", BROKEN)],
        [client.shell("cp src/written.ts src/copied.ts; exit 1")],
        [client.harness("harness_pgo")],
        "Finished.",
        "Finished, as I said.",
    )
    assert pgo_answer(new=0, converged=True) in requests[1], client.output
    assert mentions(requests[:5], WRITTEN) == [0, 0, 1, 1, 1]
    assert mentions(requests[:4], FROM_SHELL) == [0, 0, 0, 1]
    assert pgo_answer(new=0, converged=False) in requests[4], "the hooks and the tool share one session"
    assert not any(OLD in request or "is missing or" in request for request in requests)
    if kind is OpenCode:
        assert len(requests) == 5, "it has no blocking stop"
    else:
        assert len(requests) == 6, "the first stop is refused, and the second is not"
        assert requests[5].count(WRITTEN) > requests[4].count(WRITTEN)


@pytest.mark.parametrize("kind", [Claude, OpenCode, Gemini, Copilot])
def test_a_sub_agent_and_its_parent_are_told_separately(kind, project):
    client = installed(kind, project)
    requests = client.run(
        [client.harness("harness_pgo")],
        [client.delegate("Write the helper.")],
        [client.write("src/written.ts", BROKEN)],
        [client.harness("harness_pgo")],
        *[client.hand_back()] * (1 if kind in (Gemini, OpenCode) else 2),  # the first is refused
        folder="." if kind is Gemini else "src",
    )
    helper = [request for request in requests if "Add a constant." not in request]
    parent = [request for request in requests if "Add a constant." in request]
    assert mentions(helper[:3], WRITTEN) == [0, 1, 1]
    assert pgo_answer(new=0, converged=False) in helper[2]
    assert mentions(parent[:3], WRITTEN) == [0, 0, 1]
    assert [REFUSAL in request for request in helper[3:4]] == ([] if kind in (Gemini, OpenCode) else [True])


def test_claude_codes_parent_may_pause_for_a_sub_agent_and_answers_for_what_it_leaves(project):
    client = installed(Claude, project)
    task = "Write the helper."
    # Each waits for the other, so that the parent pauses while the error stands.
    written, paused = (f"until test -e {path}; do sleep 0.1; done" for path in ("src/written.ts", "paused"))
    settings = json.loads(project.read(".claude/settings.local.json"))
    [ours] = settings["hooks"]["Stop"][0]["hooks"]
    ours["command"] += "; touch paused"
    project.write({".claude/settings.local.json": json.dumps(settings)})
    requests = client.run(
        [client.delegate(task, background=True)],
        [client.shell(f"{written}; sleep 3")],
        "I will wait for the helper.",
        "The helper is done.",
        "Finished, as I said.",
        helper=[[client.write("src/written.ts", BROKEN)], [client.shell(paused)], "Written.", "As I said."],
    )
    parent = [request for request in requests if "Add a constant." in request]
    assert [REFUSAL in request for request in parent] == [False] * 4 + [True], client.output
    assert "task-notification" in parent[3], "nothing woke it before its helper ended"


@pytest.mark.parametrize("kind", [Claude, OpenCode])
def test_a_user_install_tells_the_model_nothing_until_the_project_is_trusted(kind, project):
    client = kind(project)
    client.cli("install", kind.name, "--user")
    requests = client.run([client.write("src/first.ts", BROKEN)], "Finished.")
    assert len(requests) == 2 and not any(word in requests[1] for word in ("TS2322", "harness trust"))
    assert json.loads(project.cli("status", "--format=json").stdout)["pid"] is None
    client.cli("trust")
    requests = client.run(
        [client.harness("harness_pgo")],
        [client.write("src/written.ts", BROKEN)],
        [client.harness("harness_pgo")],
    )
    assert mentions(requests[:3], WRITTEN) == [0, 0, 1] and pgo_answer(new=0, converged=False) in requests[3]
    assert project.git("status", "--porcelain") == "?? src/first.ts\n?? src/written.ts"


@pytest.mark.parametrize("kind", [Gemini, Codex])
def test_a_teammate_who_lacks_us_can_work(kind, project):
    client = installed(kind, project)
    shutil.rmtree(project.root / ".git/lidar-harness-install")
    client.run([client.shell("touch made")], "Finished.")
    assert (project.root / "made").exists()
    assert (project.root / ".git/lidar-harness-missing").exists(), "a hook has run, and has said so"


def test_claude_code_still_shares_a_session_after_clear(project):
    client = installed(Claude, project)
    prompts = ("Hello.", "/clear", "Add a constant.")
    lines = (json.dumps({"type": "user", "message": {"role": "user", "content": text}}) for text in prompts)
    requests = client.run(
        [client.harness("harness_pgo")],
        "Hello.",
        [client.write("src/written.ts", BROKEN)],
        [client.harness("harness_pgo")],
        [client.write("src/written.ts", MENDED)],
        "Finished.",
        prompt="",
        flags=("--input-format=stream-json", "--output-format=stream-json", "--verbose"),
        stdin="\n".join(lines) + "\n",
    )
    assert mentions(requests, WRITTEN) == [0, 0, 0, 1, 1, 1]
    assert pgo_answer(new=0, converged=False) in requests[4]


@pytest.mark.parametrize("kind", [Claude, OpenCode, Codex])
def test_open_errors_are_told_again_after_compaction(kind, project):
    client = installed(kind, project)
    requests = client.run(
        [client.harness("harness_pgo")],
        [client.write("src/written.ts", BROKEN)],
        [client.shell("true")],
        [client.shell("true") | {"fills_context": True}],
        *["A summary."] * (kind is Claude),  # the others ask for it without tools
        [client.shell("true")],
        [client.write("src/written.ts", MENDED)],
    )
    compacted = requests[-2]
    assert pgo_answer(new=0, converged=True) not in compacted, "the early history is gone"
    assert WRITTEN in compacted and OLD not in compacted


@pytest.mark.parametrize("kind", [Claude, OpenCode])
def test_a_resumed_session_keeps_its_baseline(kind, project):
    client = installed(kind, project)
    client.run([client.harness("harness_pgo")], "Hello.", prompt="Hello.")
    project.write({"src/written.ts": BROKEN})
    requests = client.run([client.shell("true")], "Finished.", flags=client.resume)
    assert mentions(requests, WRITTEN)[1:] == [1], "told once, and no refusal for another's error"
    assert OLD not in requests[-1]


@pytest.mark.parametrize("kind", [Claude, OpenCode])
def test_the_agent_works_on_when_checking_is_off(kind, project):
    client = installed(kind, project)
    state = project.root.with_name("state")
    state.mkdir(exist_ok=True)
    (state / "projects").write_text("not a folder")
    requests = client.run([client.write("src/a.ts", BROKEN)], [client.write("src/b.ts", BROKEN)], "Finished.")
    assert mentions(requests, "checking is off") == [1, 1, 1]
    assert project.read("src/b.ts") == BROKEN


@pytest.mark.parametrize("is_approved", [False, True])
def test_codex_runs_a_gate_only_with_the_users_approval(project, is_approved):
    project.write({"lidar-harness.toml": f'{PATIENT}\n[gates.marks]\ncmd = "touch ran"\n'}).commit()
    client = installed(Codex, project)
    approval = ["-c", 'mcp_servers.lidar-harness.tools.harness_gates.approval_mode="approve"']
    client.run([client.harness("harness_gates")], "Finished.", flags=approval if is_approved else [])
    assert (project.root / "ran").exists() == is_approved
