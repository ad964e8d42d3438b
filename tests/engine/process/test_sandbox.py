"""The sandbox against the real kernel, as root and as an unprivileged user, and with older Landlocks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from lidar_engine import process
from lidar_engine.process import sandbox
from lidar_engine.process.sandbox import Rules, landlock, seatbelt
from lidar_engine.process.sandbox.refusals import find_refusal
from support import confined
from support.projects import Folder
from support.toolchains import sh

NEWEST, NOBODY = 99, 65534
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock")

FILES = """
attempt() { if (eval "$2") 2> /dev/null; then echo "$1"; fi; }
cd "$0"
attempt own 'echo > project/state/a && mkdir project/state/d && mv project/state/a project/state/d/b'
attempt beside 'echo > beside/new'
attempt device 'echo > /dev/null'
attempt overwrite 'echo > project/a.txt'
attempt append 'echo >> project/a.txt'
attempt create 'echo > project/new'
attempt delete 'rm project/a.txt'
attempt rename 'mv project/a.txt beside/'
attempt move-project 'mv project beside/'
attempt truncate 'perl -e "truncate(q(project/a.txt), 0) or die"'
attempt through-link 'ln -s ../project/a.txt beside/link && echo > beside/link'
attempt old-link 'echo > shortcut/a.txt'
attempt hard-link 'ln project/a.txt beside/hard'
attempt other-project 'echo > other/a.txt'
attempt read 'cat project/a.txt > /dev/null'
attempt read-installed 'cat project/installed/b.txt > /dev/null'
"""
SOCKETS = """
const net = require("net"), dgram = require("dgram");
const [port, udp, file, abstract, own] = process.argv.slice(1);
const connect = (name, ...address) =>
  net.connect(...address)
    .on("connect", function () { console.log(name); this.destroy(); })
    .on("error", () => {});
connect("tcp", +port, "127.0.0.1");
connect("unix", file);
connect("abstract", "\\0" + abstract);
const datagrams = dgram.createSocket("udp4").on("error", () => datagrams.close());
datagrams.send("x", +udp, "127.0.0.1", (error) => { if (!error) { console.log("udp"); datagrams.close(); } });
net.createServer().on("error", () => {}).listen(own, function () { console.log("listen"); this.close(); });
"""


@pytest.fixture
def place():
    """A folder in which any user may do anything, so that only the sandbox refuses."""
    with tempfile.TemporaryDirectory(prefix="sandbox-") as temporary:
        files = ("project/a.txt", "project/installed/b.txt", "project/state/c", "beside/d", "other/a.txt")
        folder = Folder(Path(temporary).resolve()).write(dict.fromkeys((*files, "other/.git/HEAD"), "mine"))
        folder.write({"shortcut": Path("project")})
        sh("chmod", "-R", "a+rwX", ".", cwd=folder.root)
        yield folder


@pytest.fixture(params=[NEWEST, 3, 2], ids=lambda abi: f"abi {abi}")
def abi(request):
    return request.param


@pytest.fixture(params=[None, NOBODY], ids=["as we are", "unprivileged"])
def run(request, abi):
    if request.param and os.geteuid():
        pytest.skip("these tests run unprivileged already")

    def run_confined(rules, *argv):
        settings = json.dumps({"rules": rules, "abi": abi, "user": request.param})
        return set(sh(sys.executable, confined.__file__, settings, *argv, cwd="/").split())

    return run_confined


@linux_only
@pytest.mark.parametrize("hides", [False, True])
def test_a_command_writes_only_where_the_rules_say(place, run, hides):
    project = f"{place.root}/project"
    rules = {"own": [f"{project}/state"], "shared": [str(place.root)], "protected": [project]}
    if hides:
        rules |= {"hidden": [project], "readable": [f"{project}/installed"]}
    allowed = {"own", "beside", "device", "read-installed", *([] if hides else ["read"])}
    assert run(rules, "sh", "-c", FILES, place.root) == allowed
    assert place.read("project/a.txt") == place.read("other/a.txt") == "mine"


@linux_only
@pytest.mark.parametrize("has_network", [False, True])
def test_a_command_reaches_no_other_programs_socket(place, run, abi, has_network):
    node, name = shutil.which("node"), f"lidar-harness-test-{os.urandom(8).hex()}"
    if subprocess.run([node, "-v"], user=None if os.geteuid() else NOBODY, capture_output=True).returncode:
        pytest.skip("another user can't run this Node")
    with ExitStack() as stack:

        def serve(family, kind, address):
            service = stack.enter_context(socket.socket(family, kind))
            service.bind(address)
            if kind == socket.SOCK_STREAM:
                service.listen()
            return service.getsockname()

        tcp = serve(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))[1]
        udp = serve(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))[1]
        file = serve(socket.AF_UNIX, socket.SOCK_STREAM, f"{place.root}/beside/service")
        os.chmod(file, 0o777)
        # Node pads an abstract name to the full length in some versions.
        for address in (f"\0{name}", f"\0{name}".ljust(108, "\0")):
            serve(socket.AF_UNIX, socket.SOCK_STREAM, address)
        command = [node, "-e", SOCKETS, tcp, udp, file, name, f"{place.root}/beside/own"]
        assert set(sh(*command, cwd="/").split()) == {"tcp", "udp", "unix", "abstract", "listen"}
        reached = run({"shared": [str(place.root)], "has_network": has_network}, *command)
    can_listen = not has_network or min(abi, landlock.abi()) >= landlock.CLOSES_UNIX_SOCKETS
    assert reached == {*(["tcp", "udp"] if has_network else []), *(["listen"] if can_listen else [])}


@pytest.mark.anyio
async def test_the_rules_hold_for_the_block_alone_and_never_for_us(tmp_path):
    async def writes(name):
        return (await process.run(["sh", "-c", f"echo > {name}"], cwd=tmp_path)).status == 0

    (tmp_path / "more").mkdir()
    with sandbox.confined(Rules()):
        assert not await writes("a") and not await writes("more/a")
        assert sandbox.last_refusal().path == str(tmp_path.resolve() / "more/a")
        (tmp_path / "ours").write_text("")
        with sandbox.allowing(str(tmp_path / "more")):
            assert await writes("more/a") and not await writes("a")
    assert await writes("a")


@linux_only
@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ({"abi": lambda: 0}, "no Landlock"),
        ({"abi": lambda: 1}, "Linux 5.19"),
        ({"restrict_thread": lambda rules, version: None}, "forbidden write|could not start"),
        ({"_allow": lambda ruleset, path, rights: None}, "stopped a permitted write|could not start"),
    ],
)
def test_a_sandbox_that_fails_its_proof_is_none(monkeypatch, fault, why):
    for name, value in fault.items():
        monkeypatch.setattr(landlock, name, value)
    assert any(words in sandbox.why_missing.__wrapped__() for words in why.split("|"))


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("Error: EACCES: permission denied, open '{closed}/a b'", "a b"),
        ("PermissionError: [Errno 13] Permission denied: '../closed/a'", "a"),
        ("lint.sh: 2: cannot create {closed}/a: Permission denied", "a"),
        ("java.io.FileNotFoundException: {closed}/a (Permission denied)", "a"),
        ("PermissionError: [Errno 13] Permission denied", ""),
        ("Error: connect EACCES 127.0.0.1:5432 - Local (undefined:undefined)", ""),
        ("npm error request failed, reason: getaddrinfo EAI_AGAIN", ""),
        ("at build.rs:3: `Result::unwrap()` on Os {{ code: 13, kind: PermissionDenied }}", ""),
        ("sh: 1: ./not-executable.sh: Permission denied", None),
        ("error: out of memory", None),
    ],
)
def test_a_refusal_is_ours_only_if_the_rules_explain_it(tmp_path, line, path):
    own, closed = (Folder(tmp_path.resolve() / name).root for name in ("own", "closed"))
    found = find_refusal(f"starting\n{line.format(closed=closed)}\n", Rules(own=(str(own),)), str(own))
    assert (found and found.path) == (path and f"{closed}/{path}")


def test_the_macos_profile_keeps_paths_out_of_its_text_and_denies_after_it_allows():
    odd = '/tmp/a"b) (allow default'
    rules = Rules(own=(f"{odd}/state",), shared=("/tmp",), protected=(odd, "/elsewhere"))
    _, _, profile, *rest = seatbelt.command(rules, ["lint", "."])
    assert rest[:3] == ["-DPATH0=/tmp", f"-DPATH1={odd}", f"-DPATH2={odd}/state"] and rest[-2:] == [
        "lint",
        ".",
    ]
    verdicts = [line.split()[0] for line in profile.split("\n") if "file-write* (subpath" in line]
    assert verdicts == ["(allow", "(deny", "(allow"] and odd not in profile and "remote ip" not in profile
