import errno
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from lidar_watcher.agents import CLIENTS, agent_named
from lidar_watcher.agents.install.jsonc import Document
from lidar_watcher.cli.parser import run
from support.projects import Folder
from support.reviewing import token

OTHER_HOOK = '{"hooks": [{"type": "command", "command": "other"}]}'
SERVERS = '{\n\t// mine\n\t"%s": {\n\t\t"other": {"command": "other"}, /* too */\n\t},\n}'
THEIRS = {
    "claude": {
        ".mcp.json": '{"mcpServers": {"other": {"command": "other"}}}',
        ".claude/settings.local.json": (
            f'{{\n    "enabledMcpjsonServers": [],\n    "hooks": {{"Stop": [{OTHER_HOOK}]}}\n}}\n'
        ),
    },
    "opencode": {"opencode.jsonc": SERVERS % "mcp"},
    "codex": {
        ".codex/config.toml": '# mine\n[mcp_servers.other]\ncommand = "other" # too\n\n[features]\nx = true',
        ".codex/hooks.json": f'{{\n  "hooks": {{\n    "Stop": [\n      {OTHER_HOOK}\n    ]\n  }}\n}}\n',
    },
    "gemini": {".gemini/settings.json": SERVERS % "mcpServers"},
    "qwen": {".qwen/settings.json": SERVERS % "mcpServers"},
    "copilot": {".mcp.json": '{"mcpServers": {"other": {"command": "other"}}}'},
    "cursor": {
        ".cursor/mcp.json": '{"mcpServers": {"other": {"command": "other"}}}',
        ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {"stop": [{"command": "other"}]}\n}\n',
    },
}
SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "empty": lambda text: "",
}
each_client = pytest.mark.parametrize("client", CLIENTS)


@pytest.fixture
def cli(capsys):
    def invoke(verb, client, project, *flags, status=0):
        found = run([verb, client, str(project.root), *flags])
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return invoke


def everything(project):
    """Git's folder included."""
    paths = project.root.rglob("*")
    return {str(path): (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def server_command(client, project):
    if client == "opencode":
        return json.loads(project.read("opencode.json"))["mcp"]["lidar-harness"]["command"]
    if client == "codex":
        servers = tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]
    else:
        name = next(iter(THEIRS[client]))
        servers = json.loads(project.read(name))["mcpServers"]
    return [servers["lidar-harness"]["command"], *servers["lidar-harness"]["args"]]


def handlers(project, name):
    events = Document(project.read(name)).get(["hooks"])
    return [
        handler for groups in events.values() for group in groups for handler in group.get("hooks", [group])
    ]


@pytest.fixture
def echo(tmp_path, monkeypatch):
    """Installs as if from a program with an awkward path, which prints how it was called."""
    folder = Folder(tmp_path / "it's a $venv `x` é")
    folder.write({"lidar-harness": '#!/bin/sh\necho "$LIDAR_HARNESS_HOME" "$@"\n'})
    (folder.root / "lidar-harness").chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(folder.root / "lidar-harness")])
    return folder.root


def stripped(command, cwd, path=os.defpath):
    done = subprocess.run(command, cwd=cwd, env={"PATH": path}, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


@each_client
@pytest.mark.parametrize("git", [True, False])
def test_uninstall_leaves_no_trace(client, git, projects, cli):
    project = projects.plain({}, git=git)
    before = everything(project)
    assert "Left for you to do" in cli("install", client, project)
    once = everything(project)
    assert once != before
    assert "Already installed" in cli("install", client, project)
    assert everything(project) == once
    cli("uninstall", client, project)
    assert everything(project) == before
    assert "Nothing is installed" in cli("uninstall", client, project)


@each_client
@pytest.mark.parametrize("form", SAVED_AS)
def test_other_entries_and_formatting_are_kept_and_come_back_exactly(client, form, projects, cli):
    files = {name: SAVED_AS[form](text) for name, text in THEIRS[client].items()}
    project = projects.plain(files)
    before = everything(project)
    cli("install", client, project)
    for name, text in files.items():
        now = project.read(name)
        characters = iter(now)
        assert "lidar-harness" in now and all(character in characters for character in text)
        if "\r\n" in text:
            assert now.startswith("\ufeff") and now.count("\n") == now.count("\r\n")
    cli("install", client, project)
    cli("uninstall", client, project)
    assert everything(project) == before


@each_client
def test_an_edit_made_after_install_survives_uninstall(client, projects, cli):
    project = projects.plain(THEIRS[client])
    cli("install", client, project)
    for name in THEIRS[client]:
        project.edit(name, '"other"', '"renamed"')
    cli("install", client, project)
    cli("uninstall", client, project)
    for name, text in THEIRS[client].items():
        expected = text.replace('"other"', '"renamed"', 1).replace('    "enabledMcpjsonServers": [],\n', "")
        assert project.read(name).rstrip() == expected.rstrip()


@each_client
def test_a_teammate_can_uninstall_what_was_committed(client, projects, cli, tmp_path):
    project = projects.plain({})
    cli("install", client, project)
    project.commit()
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    cli("uninstall", client, clone)
    assert sorted(os.listdir(clone.root)) == [".git", ".gitignore"]


@each_client
def test_nothing_that_git_would_commit_names_this_machine(client, projects, cli, tmp_path):
    project = projects.plain({})
    cli("install", client, project)
    project.commit()
    committed = project.git("show", "--format=")
    assert "--root" in committed
    assert str(tmp_path) not in committed and sys.prefix not in committed


def test_claude_settings_that_are_committed_name_no_path_either(projects, cli):
    project = projects.plain({".claude/settings.local.json": "{}\n"})
    cli("install", "claude", project)
    assert "hook claude" in project.git("diff") and sys.prefix not in project.git("diff")


@each_client
@pytest.mark.parametrize("git", [True, False])
def test_the_server_starts_in_a_stripped_environment(client, git, projects, cli, echo, tmp_path):
    project = projects.plain({"src/a.txt": ""}, git=git)
    cli("install", client, project)
    expected = f"{tmp_path}/state mcp --root {'.' if git else project.root}"
    assert stripped(server_command(client, project), project.root / "src") == expected
    assert stripped(server_command(client, project), project.root, path="/nowhere") == expected


@pytest.mark.parametrize(
    ("client", "name", "unit"),
    [
        ("claude", ".claude/settings.local.json", 1),
        ("codex", ".codex/hooks.json", 1),
        ("gemini", ".gemini/settings.json", 1000),
        ("qwen", ".qwen/settings.json", 1),
        ("copilot", ".github/hooks/lidar-harness.json", 1),
        ("cursor", ".cursor/hooks.json", 1),
    ],
)
def test_hooks_start_in_a_stripped_environment_and_outlast_wait(client, name, unit, projects, cli, echo):
    project = projects.plain({"lidar-harness.toml": "wait = 900\n"})
    cli("install", client, project)
    for found in handlers(project, name):
        printed = stripped(["/bin/sh", "-c", found["command"]], project.root)
        assert printed == f"{projects.base}/state hook {client}"
        assert found.get("timeout", found.get("timeoutSec")) > 900 * unit


@pytest.mark.parametrize("client", [name for name in CLIENTS if name != "opencode"])
@pytest.mark.parametrize("loss", ["removed", "broken", "never installed"])
def test_without_the_program_hooks_block_nothing_and_say_so_once(client, loss, projects, cli, echo, tmp_path):
    name = agent_named(client).hook_file
    project = projects.plain({name: "{}"})  # committed, for every client
    cli("install", client, project)
    if loss == "never installed":
        project.commit()
        project.git("clone", "--quiet", ".", tmp_path / "clone")
        project = Folder(tmp_path / "clone")
    else:
        Folder(echo).write({"lidar-harness": None if loss == "removed" else "#!/gone/bin/python\n"})

    def notices(commands):
        runs = [
            subprocess.run(c, shell=True, cwd=project.root, env={}, capture_output=True) for c in commands
        ]
        assert {(done.returncode, done.stderr) for done in runs} == {(0, b"")}
        outputs = [json.loads(done.stdout.strip() or "{}") for done in runs]
        return sum(f"lidar-harness install {client}" in str(output) for output in outputs)

    start, *others = (handler["command"] for handler in handlers(project, name))
    assert notices(others * 2) == 1
    assert notices([start, *others]) == 1, "and once in each later session"
    assert "missing" not in project.git("status", "--porcelain")


def test_codex_starts_without_us_and_waits_for_a_slow_tool_call(projects, cli):
    earlier = '[mcp_servers.lidar-harness]\ncommand = "x"\nrequired = true\n'
    project = projects.plain({"lidar-harness.toml": "wait = 900\n", ".codex/config.toml": earlier})
    cli("install", "codex", project)
    server = tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["lidar-harness"]
    assert not server["required"] and server["tool_timeout_sec"] > 900


@pytest.mark.parametrize("order", [("claude", "copilot"), ("copilot", "claude")])
def test_a_file_that_two_clients_share_goes_with_the_second(order, projects, cli):
    project = projects.plain({".mcp.json": '{"mcpServers": {}}'})
    before = everything(project)
    for client in ("claude", "copilot"):
        cli("install", client, project)
    cli("uninstall", order[0], project)
    assert "lidar-harness" in project.read(".mcp.json")
    cli("uninstall", order[1], project)
    assert everything(project) == before


def test_cursors_server_finds_the_project_from_any_folder(projects, cli, echo, tmp_path):
    project = projects.plain({})
    cli("install", "cursor", project)
    [(variable, value)] = json.loads(project.read(".cursor/mcp.json"))["mcpServers"]["lidar-harness"][
        "env"
    ].items()
    env = {"PATH": os.defpath, variable: value.replace("${workspaceFolder}", str(project.root))}
    done = subprocess.run(server_command("cursor", project), cwd="/", env=env, capture_output=True, text=True)
    assert done.stdout == f"{tmp_path}/state mcp --root .\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in (
        *(agent_named(client).user_folder_variable for client in CLIENTS),
        "XDG_CONFIG_HOME",
        "GEMINI_CLI_HOME",
    ):
        monkeypatch.delenv(name or "NONE", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return Folder(tmp_path / "home").write(
        {".claude.json": '{\n    "theme": "dark"\n}', ".codex/config.toml": "# mine\n"}
    )


@each_client
def test_a_user_install_is_previewed_made_once_and_undone_exactly(client, home, capsys):
    before = everything(home)
    assert run(["install", client, "--user", "--dry-run"]) == 0 and everything(home) == before
    assert run(["install", client, "--user"]) == 0 and "lidar-harness trust" in capsys.readouterr().out
    once = everything(home)
    written = b"".join(content for _, content in once.values() if content)
    assert re.search(rf'hook"?,? "?{client}"?,? "?--user'.encode(), written) and b"--root" not in written
    assert run(["install", client, "--user"]) == 0 and everything(home) == once
    assert run(["uninstall", client, "--user"]) == 0 and everything(home) == before


@pytest.mark.parametrize("indent", [2, None])
def test_neither_a_dry_run_nor_the_record_has_the_users_key(home, indent, capsys):
    key = token()
    home.write({".claude.json": json.dumps({"mcpServers": {}, "primaryApiKey": key}, indent=indent)})
    before = everything(home)
    for flags in (["install", "--dry-run"], ["install"], ["uninstall", "--dry-run"]):
        assert run([flags[0], "claude", "--user", *flags[1:]]) == 0
    records = [path.read_text() for path in Path(os.environ["LIDAR_HARNESS_HOME"]).rglob("*.json")]
    assert records and key not in "".join([*records, *capsys.readouterr()])
    assert run(["uninstall", "claude", "--user"]) == 0 and everything(home) == before


def test_a_user_install_follows_geminis_home(home, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "elsewhere"))
    assert run(["install", "gemini", "--user"]) == 0
    assert (tmp_path / "elsewhere/.gemini/settings.json").exists() and not (home.root / ".gemini").exists()


def test_copilots_hooks_do_nothing_on_windows_and_outlast_a_stops_waits(projects, cli):
    project = projects.plain({"lidar-harness.toml": "wait = 700\n[tests]\nenabled = true\nwait = 900\n"})
    cli("install", "copilot", project)
    hooks = json.loads(project.read(".github/hooks/lidar-harness.json"))["hooks"]
    assert {(each["powershell"], each["timeoutSec"]) for [each] in hooks.values()} == {("exit 0", 1660)}


def test_a_user_install_goes_where_the_client_is_told_to_look(home, tmp_path, monkeypatch):
    before = everything(home)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    assert run(["install", "claude", "--user"]) == 0
    assert sorted(os.listdir(tmp_path / "elsewhere")) == [".claude.json", "settings.json"]
    assert everything(home) == before


def test_install_alone_lists_the_clients_that_it_finds(home, echo, monkeypatch, capsys):
    (echo / "qwen").symlink_to("lidar-harness")
    monkeypatch.setenv("PATH", str(echo))
    assert run(["install"]) == 0
    assert re.findall(r"^  (\w+)", capsys.readouterr().out, re.MULTILINE) == ["codex", "qwen"]


def test_a_committed_entry_works_in_a_linked_worktree_and_for_a_teammate(projects, cli, echo, tmp_path):
    project = projects.plain({})
    cli("install", "codex", project)
    project.commit()
    project.git("worktree", "add", "--quiet", tmp_path / "linked")
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    command = server_command("codex", project)
    assert stripped(command, tmp_path / "linked") == f"{tmp_path}/state mcp --root ."
    assert stripped(command, tmp_path / "clone", path=f"{echo}:{os.defpath}") == "mcp --root ."


def test_uninstalling_one_client_leaves_the_others_working(projects, cli, echo):
    project = projects.plain({})
    cli("install", "codex", project)
    cli("install", "gemini", project)
    cli("uninstall", "gemini", project)
    assert stripped(server_command("codex", project), project.root).endswith("/state mcp --root .")


def test_install_from_a_new_place_replaces_the_old_hooks(projects, cli, echo, monkeypatch, tmp_path):
    project = projects.plain({})
    before = everything(project)
    cli("install", "claude", project)
    count = len(handlers(project, ".claude/settings.local.json"))
    moved = shutil.move(echo, tmp_path / "moved")
    monkeypatch.setattr(sys, "argv", [f"{moved}/lidar-harness"])
    cli("install", "claude", project)
    found = handlers(project, ".claude/settings.local.json")
    assert len(found) == count and all("/moved/" in handler["command"] for handler in found)
    cli("uninstall", "claude", project)
    assert everything(project) == before


def test_a_hook_added_to_our_group_and_a_field_added_to_our_server_stay(projects, cli):
    project = projects.plain({})
    cli("install", "gemini", project)
    settings = json.loads(project.read(".gemini/settings.json"))
    theirs = {"type": "command", "command": "lidar-harness check"}
    settings["hooks"]["AfterAgent"][0]["hooks"].append(theirs)
    settings["mcpServers"]["lidar-harness"]["trust"] = True
    project.write({".gemini/settings.json": json.dumps(settings, indent=2)})
    cli("install", "gemini", project)
    assert json.loads(project.read(".gemini/settings.json"))["mcpServers"]["lidar-harness"]["trust"]
    cli("uninstall", "gemini", project)
    assert json.loads(project.read(".gemini/settings.json")) == {
        "hooks": {"AfterAgent": [{"hooks": [theirs]}]}
    }


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { other = { command = "other" } } # mine\n',
        'mcp_servers.other.command = "other" # mine\n',
        '[mcp_servers]\nother = { command = "other" } # mine\nlidar-harness = { command = "old" }\n',
        '[mcp_servers."lidar-harness"]\ncommand = "old"\n[mcp_servers.lidar-harness.env]\nA = "1"\n\n'
        '# mine\n[mcp_servers.other]\ncommand = "other"\n',
    ],
)
def test_any_toml_layout_is_edited(text, projects, cli):
    project = projects.plain({".codex/config.toml": text})
    cli("install", "codex", project)
    assert "--root" in server_command("codex", project)
    project.edit(".codex/config.toml", "# mine", "# mine, edited")
    cli("uninstall", "codex", project)
    assert "# mine, edited" in project.read(".codex/config.toml")
    assert tomllib.loads(project.read(".codex/config.toml")) == {
        "mcp_servers": {"other": {"command": "other"}}
    }


@pytest.mark.parametrize("verb", ["install", "uninstall"])
@each_client
def test_a_dry_run_shows_the_changes_and_makes_none(verb, client, projects, cli):
    project = projects.plain({})
    if verb == "uninstall":
        cli("install", client, project)
    before = everything(project)
    output = cli(verb, client, project, "--dry-run")
    assert ("Would create" if verb == "install" else "Would remove") in output and "--root" in output
    assert everything(project) == before


@pytest.mark.parametrize(
    ("client", "name", "content", "complaint"),
    [
        ("claude", ".claude/settings.local.json", '{"hooks": {', "line 1, column 12"),
        ("claude", ".claude/settings.local.json", '{"hooks": []}', "`hooks` must be an object"),
        ("claude", ".claude/settings.local.json", '{"hooks": {"Stop": {}}}', "`hooks.Stop` must be a list"),
        ("claude", ".claude/settings.local.json", "{}".encode("utf-16"), "not UTF-8"),
        ("claude", ".claude/settings.local.json", Path("missing"), "a link to a file that is missing"),
        ("claude", ".claude", "a file", "not a folder"),
        ("codex", ".codex/config.toml", "[open\n", "line 1"),
        ("codex", ".codex/config.toml", "mcp_servers = 3\n", "must be a table"),
        ("gemini", ".gemini/settings.json", '{"mcpServers": {"lidar-harness": 3}}', "must be an object"),
        ("opencode", ".opencode/plugins/lidar-harness.js", "// my own\n", "not written by lidar-harness"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_before_any_write(
    client, name, content, complaint, projects, cli
):
    project = projects.plain({name: content})
    before = everything(project)
    output = cli("install", client, project, status=2)
    assert name in output and complaint in output
    assert everything(project) == before


def test_comments_that_the_client_cannot_read_are_kept_and_named(projects, cli):
    project = projects.plain({".mcp.json": "// mine\n{}", ".gemini/settings.json": "// mine\n{}"})
    assert "comments and trailing commas out of .mcp.json" in cli("install", "claude", project)
    assert project.read(".mcp.json").startswith("// mine\n")
    assert "comments" not in cli("install", "gemini", project)


def test_a_read_only_file_is_refused(projects, cli):
    project = projects.plain({".codex/hooks.json": "{}"})
    (project.root / ".codex/hooks.json").chmod(0o444)
    before = everything(project)
    assert "hooks.json is read-only" in cli("install", "codex", project, status=2)
    assert everything(project) == before


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(projects, cli):
    project = projects.plain({"shared/mcp.json": "{}\n", ".mcp.json": Path("shared/mcp.json")})
    (project.root / "shared/mcp.json").chmod(0o640)
    before = everything(project)
    cli("install", "claude", project)
    assert (project.root / ".mcp.json").is_symlink() and "lidar-harness" in project.read("shared/mcp.json")
    cli("uninstall", "claude", project)
    assert everything(project) == before


def test_an_empty_folder_that_was_there_before_stays(projects, cli):
    project = projects.plain({})
    (project.root / ".opencode").mkdir()
    cli("install", "opencode", project)
    cli("uninstall", "opencode", project)
    assert os.listdir(project.root / ".opencode") == []


@pytest.mark.parametrize("failing_write", range(5))
def test_a_write_that_fails_leaves_everything_as_it_was(failing_write, projects, cli, monkeypatch):
    project = projects.plain({".mcp.json": THEIRS["claude"][".mcp.json"]})
    before, writes = everything(project), iter(range(100))

    def fsync(_):
        if next(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space left" in cli("install", "claude", project, status=2)
    assert everything(project) == before
