import fcntl
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import anyio
import pytest

from lidar_engine.checking.output import Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.config import Config
from lidar_engine.core.model import Run
from lidar_engine.process import run
from lidar_engine.tools import cargo
from lidar_engine.tools.cargo.output import read_build
from support.checking import places, plan_of, unconfined, warm
from support.garble import assert_never_falsely_clean
from support.projects import Folder
from support.published import crate_files
from support.python_projects import edit_keeping_times
from support.toolchains import require, sh

pytestmark = [pytest.mark.anyio, pytest.mark.rust]
GOOD = "pub fn count() -> i32 {\n    123\n}\n"
BAD = GOOD.replace("123", '"x"')
UNUSED = "fn idle() {}\n"


@pytest.fixture(autouse=True)
def toolchain():
    require("cargo")


def crate(folder, source, more=""):
    manifest = (
        f'[package]\nname = "{os.path.basename(folder) or "app"}"\nversion = "0.1.0"\nedition = "2021"\n'
    )
    return {os.path.join(folder, "Cargo.toml"): manifest + more, os.path.join(folder, "src/lib.rs"): source}


def workspace(*members):
    return {
        "Cargo.toml": f'[workspace]\nresolver = "2"\nmembers = {json.dumps(members)}\nexclude = ["apart"]\n'
    }


async def test_an_error_hides_its_crates_lints_and_its_dependents_only(projects):
    project = projects.plain(
        workspace("crates/*")
        | crate("crates/base", BAD + UNUSED)
        | crate("crates/user", UNUSED, '[dependencies]\nbase = { path = "../base" }\n')
        | crate("crates/alone", UNUSED)
        | crate("apart", GOOD)
    )
    assert [spec.name for spec in plan_of(project).specs] == ["cargo", "cargo:apart"]
    async with warm(project, "cargo", environ=os.environ | {"CARGO_TERM_COLOR": "always"}) as checker:
        result = await checker.check()
        assert [(d.file, d.line, d.code, d.severity) for d in result.diagnostics] == [
            ("crates/alone/src/lib.rs", 1, "dead_code", "warning"),
            ("crates/base/src/lib.rs", 2, "E0308", "error"),
        ]
        assert result.diagnostics[1].message == "mismatched types: expected `i32`, found `&str`"
        covered = [result.covers(f"crates/{name}/src/lib.rs") for name in ("alone", "base", "user")]
        assert covered == [True, False, False]
        assert [f"crates/{name}/src/lib.rs" in result.unstarted for name in ("base", "user")] == [False, True]
        assert [found.is_first_stage for found in result.diagnostics] == [False, True]
        project.write({"apart/src/lib.rs": BAD})
        await checker.check()
        assert checker.runs == 1
    assert project.git("status", "--porcelain", "--ignored") == "M apart/src/lib.rs"


async def test_an_edit_that_keeps_size_and_time_is_seen_also_by_the_next_daemon(projects):
    project = projects.plain(crate("", GOOD))
    sh("cargo", "generate-lockfile", cwd=project.root)
    async with warm(project, "cargo") as checker:
        assert places(await checker.check()) == []
        edit_keeping_times(project, "src/lib.rs", "123", '"x"')
        assert places(await checker.check()) == ["src/lib.rs:2"]
        edit_keeping_times(project, "src/lib.rs", '"x"', "123")
        assert places(await checker.check()) == []
    edit_keeping_times(project, "src/lib.rs", "123", '"x"')
    async with warm(project, "cargo") as checker:
        assert places(await checker.check()) == ["src/lib.rs:2"]


# Once, rustc reads another version of the file, and then the first is moved back with its old time.
SWAPPING_RUSTC = """#!/bin/sh
here=$(dirname "$0")
case "$*" in *src/lib.rs*)
    if [ -e "$here/armed" ]; then
        rm "$here/armed"
        mv src/lib.rs "$here/kept" && touch -r "$here/kept" src/lib.rs
        "$@"
        mv "$here/kept" src/lib.rs
        exit
    fi
esac
exec "$@"
"""


async def test_an_edit_during_a_run_leaves_no_clean_result_behind(projects, tmp_path):
    project, script = projects.plain(crate("", BAD) | unconfined("cargo")), tmp_path / "swap.sh"
    sh("cargo", "generate-lockfile", cwd=project.root)
    script.write_text(SWAPPING_RUSTC)
    script.chmod(0o755)
    (tmp_path / "armed").touch()
    for expected in ([], ["src/lib.rs:2"]):
        async with warm(
            project, "cargo", ["cargo check"], os.environ | {"RUSTC_WRAPPER": str(script)}
        ) as checker:
            assert places(await checker.run_once()) == expected


async def test_a_broken_dev_dependency_hides_the_errors_in_tests(projects):
    uses = '[dev-dependencies]\naid = { path = "../aid" }\n'
    project = projects.plain(
        workspace("aid", "lib") | crate("aid", BAD) | crate("lib", f"#[test]\n{BAD}", uses)
    )
    async with warm(project, "cargo") as checker:
        result = await checker.check()
    assert places(result) == ["aid/src/lib.rs:2"] and not result.covers("lib/src/lib.rs")


PANIC_HANDLER = "#![no_std]\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n"


@pytest.mark.parametrize(
    ("files", "checked"),
    [
        ({"benches/b.rs": "#![feature(test)]\nextern crate test;\n"}, {"src/lib.rs", "tests/t.rs"}),
        ({"src/lib.rs": PANIC_HANDLER}, {"src/lib.rs"}),
    ],
    ids=["benches for nightly", "no test harness"],
)
async def test_targets_that_cannot_be_built_here_are_unchecked_and_no_errors(projects, files, checked):
    async with warm(projects.plain(crate("", GOOD) | {"tests/t.rs": ""} | files), "cargo") as checker:
        result = await checker.check()
    assert (result.outcome, places(result), result.checked) == ("complete", [], checked)


async def test_settings_above_the_project_are_inputs(projects):
    project = projects.plain(crate("", f'#[cfg(panic = "abort")]\n{BAD}'))
    async with warm(project, "cargo", ["cargo check"]) as checker:
        assert places(await checker.check()) == []
        project.write({"../.cargo/config.toml": '[build]\nrustflags = ["-Cpanic=abort"]\n'})
        assert places(await checker.check()) == ["src/lib.rs:3"]


async def test_a_new_member_is_checked_and_the_lock_file_is_left_alone(projects):
    project = projects.plain(workspace("crates/*") | crate("crates/one", UNUSED))
    sh("cargo", "generate-lockfile", cwd=project.root)
    lock = project.read("Cargo.lock")
    async with warm(project, "cargo") as checker:
        before = (await checker.check()).diagnostics
        project.write(crate("crates/two", BAD))
        result = await checker.check()
        assert (result.diagnostics[:1], places(result)[1:]) == (before, ["crates/two/src/lib.rs:2"])
    assert project.read("Cargo.lock") == lock


async def test_included_files_build_scripts_and_outside_dependencies_are_inputs(projects):
    outside = projects.plain(crate("dep", GOOD), git=False)
    script = """fn main() {
        println!("cargo:rerun-if-changed=value.txt");
        std::fs::copy("value.txt", std::env::var("OUT_DIR").unwrap() + "/value.rs").unwrap();
    }"""
    source = (
        'pub const A: i32 = include!("a b.in");\n'
        'pub const B: i32 = include!(concat!(env!("OUT_DIR"), "/value.rs"));\n'
        "pub fn c() -> i32 { dep::count() }\n"
    )
    uses = f'[dependencies]\ndep = {{ path = "../{outside.root.name}/dep" }}\n'
    project = projects.plain(crate("", source, uses) | {"build.rs": script})
    async with warm(project, "cargo") as checker:

        async def codes_after(files, folder=project):
            folder.write(files)
            return [(found.file, found.code) for found in (await checker.check()).diagnostics]

        assert await codes_after({}) == [("Cargo.toml", "build-script")]
        assert await codes_after({"value.txt": "1"}) == [("src/lib.rs", "rustc")]
        assert await codes_after({"src/a b.in": "1"}) == []
        assert await codes_after({"src/a b.in": "1.5"}) == [("src/a b.in", "E0308")]
        assert await codes_after({"src/a b.in": "1"}) == []
        assert await codes_after({"value.txt": "1.5"}) == [("Cargo.toml", "E0308")]
        assert await codes_after({"value.txt": "1"}) == []
        edit_keeping_times(outside, "dep/src/lib.rs", "i32", "i64")
        assert await codes_after({}) == [("src/lib.rs", "E0308")]


async def test_a_registry_dependency_needs_no_lock_file(projects):
    project = projects.plain(crate("", "pub use heck::ToSnakeCase;\n", '[dependencies]\nheck = "=0.5.0"\n'))
    async with warm(project, "cargo") as checker:
        result = await checker.check()
        assert (result.outcome, places(result)) == ("complete", [])
        project.edit("src/lib.rs", "Snake", "Worm")
        assert places(await checker.check()) == ["src/lib.rs:1"]
    assert not (project.root / "Cargo.lock").exists()


async def test_clippy_runs_where_it_is_configured(projects):
    require("cargo-clippy")
    source = "pub fn f() -> i32 {\n    return 1;\n}\n"
    project = projects.plain(crate("", source, '[lints.clippy]\nneedless_return = "deny"\n'))
    async with warm(project, "cargo") as checker:
        result = await checker.check()
    assert (result.outcome, [d.code for d in result.diagnostics]) == ("complete", ["clippy::needless_return"])


async def test_warnings_are_errors_where_ci_denies_them(projects):
    require("cargo-clippy")
    ci = "env: {RUSTFLAGS: -Dwarnings}\njobs: {a: {steps: [run: cargo test]}}\n"
    own = {".cargo/config.toml": '[build]\nrustflags = ["--cfg=ours", "-Aunexpected_cfgs"]\n'}
    source = f"#[cfg(ours)]\n{UNUSED}pub fn f() -> i32 {{\n    return 1;\n}}\n"
    project = projects.plain(crate("", source) | own | {".github/workflows/ci.yml": ci, "clippy.toml": ""})
    async with warm(project, "cargo") as checker:
        result = await checker.check()
    found = {d.code: d.severity for d in result.diagnostics}
    assert found == {"dead_code": "error", "clippy::needless_return": "warning"}


async def test_the_users_own_build_does_not_block_a_check(projects):
    settings = {".cargo/config.toml": '[build]\nbuild-dir = "target"\n', "target/debug/.cargo-lock": ""}
    project = projects.plain(crate("", BAD) | settings)
    with open(project.root / "target/debug/.cargo-lock") as lock, anyio.fail_after(120):
        fcntl.flock(lock, fcntl.LOCK_EX)
        async with warm(project, "cargo") as checker:
            assert places(await checker.check()) == ["src/lib.rs:2"]
    assert os.listdir(project.root / "target/debug") == [".cargo-lock"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"Cargo.toml": "[package\n"}, "Cargo.toml"),
        (crate("", GOOD, '[dependencies]\ngone = { path = "gone" }\n'), "gone"),
        ({"rust-toolchain.toml": '[toolchain]\nchannel = "1.70.0"\n'}, "not installed"),
    ],
)
async def test_a_broken_manifest_or_a_missing_toolchain_fails(projects, files, cause):
    require("rustup")
    environ = {name: value for name, value in os.environ.items() if name != "RUSTUP_TOOLCHAIN"}
    async with warm(projects.plain(crate("", GOOD) | files), "cargo", environ=environ) as checker:
        result = await checker.check()
    assert result.outcome == "failed" and cause in result.message


async def test_planted_errors_in_a_real_crate_are_those_of_the_native_command(projects, tmp_path):
    project = projects.plain(crate_files("heck", "0.5.0"))

    def native(step):
        argv = [
            "cargo",
            "check",
            "--all-targets",
            "--message-format=short",
            f"--target-dir={tmp_path}/cold{step}",
        ]
        said = subprocess.run(argv, cwd=project.root, capture_output=True, text=True).stderr
        return set(re.findall(r"^(\S+\.rs:\d+):\d+: ", said, re.MULTILINE))

    plants = [("kebab", UNUSED), ("snake", BAD), ("title", "fn f() { let v = vec![1]; v.push(nowhere); }\n")]
    async with warm(project, "cargo") as checker:
        for step, (name, text) in enumerate(plants):
            project.write({f"src/{name}.rs": project.read(f"src/{name}.rs") + text})
            found = set(places(await checker.check()))
            assert found == native(step) and any(name in place for place in found)


async def test_damaged_output_is_never_clean(projects):
    project = projects.plain(crate("", BAD))
    done = await run(["cargo", "check", "--message-format=json"], cwd=project.root)

    def read(damaged):
        try:
            return Run.complete(read_build(damaged, str, "Cargo.toml").diagnostics)
        except Unreadable:
            return Run.failed("unreadable")

    assert_never_falsely_clean(read, done)


@pytest.mark.parametrize(
    ("command", "label"),
    [
        (
            "cargo clippy --fix --allow-dirty --all-targets -- -D warnings",
            "cargo clippy --all-targets -- -D warnings",
        ),
        ("cargo +stable check -p app --target-dir here", "cargo +stable check -p app"),
        ("cargo clippy -- -C linker=evil", None),
        ("cargo check --config build.rustc='evil'", None),
        ("cargo check --manifest-path ../Cargo.toml", None),
        ("cargo run", None),
    ],
)
def test_a_command_keeps_only_the_flags_that_check(tmp_path, command, label):
    specs = cargo.TOOL.from_command(Project(tmp_path, [], Config(), {}), "", command.split())
    assert (specs and specs[0].label) == label


def test_a_missing_cargo_is_named(projects):
    [spec] = plan_of(projects.plain(crate("", GOOD)), environ={"PATH": "/nowhere"}).specs
    assert "rustup" in spec.problem


ITOA = '[dependencies]\nitoa = "1"\n'
BUILD_SCRIPT = """fn main() {
    if let Ok(address) = std::env::var("SERVICE") {
        std::net::TcpStream::connect(address).unwrap();
    }
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write("src/made.rs", "pub const N: i32 = 1;").unwrap();
}
"""


async def test_a_build_script_may_generate_sources_in_a_mirror_and_reaches_no_service(projects):
    project = projects.plain(
        crate("", "mod made;\npub const M: i32 = made::N;\n") | {"build.rs": BUILD_SCRIPT}
    )
    async with warm(project, "cargo") as checker:
        assert (await checker.check()).outcome == "complete"
        project.edit("src/lib.rs", "i32", "bool")
        run = await checker.check()
        assert places(run) == ["src/lib.rs:2"], run
    assert project.git("status", "--porcelain", "--ignored") == "M src/lib.rs"
    with socket.create_server(("127.0.0.1", 0)) as service:
        environ = os.environ | {"SERVICE": f"127.0.0.1:{service.getsockname()[1]}"}
        project.write({"build.rs": f"{BUILD_SCRIPT}\n"})
        async with warm(project, "cargo", environ=environ) as checker:
            assert "our sandbox" in (await checker.check()).message


async def test_a_crate_that_is_not_on_disk_is_fetched(projects):
    project = projects.plain(crate("", "pub use itoa::Buffer;\n"))
    project.write({"Cargo.toml": project.read("Cargo.toml").partition("[dependencies]")[0] + ITOA})
    for home in ("with no lock file", "locked"):
        environ = os.environ | {"CARGO_HOME": str(Folder(projects.base / home).root)}
        for settings in Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").glob("config*"):
            shutil.copy(settings, environ["CARGO_HOME"])
        async with warm(project, "cargo", environ=environ) as checker:
            run = await checker.check()
        assert (run.outcome, run.diagnostics) == ("complete", ()), run.message
        sh("cargo", "generate-lockfile", cwd=project.root)
