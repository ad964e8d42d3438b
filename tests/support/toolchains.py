"""Real, pinned checkers for tests and benchmarks, installed once into a cache outside the checkout."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(os.environ.get("LIDAR_TEST_CACHE") or Path.home() / ".cache" / "lidar-harness-tests")
TYPESCRIPT = {
    "ts5": "typescript@5.9.3",
    "ts6": "typescript@6.0.3",
    "ts7": "typescript@7.0.2",
    "ts7.1": "typescript@7.1.2",
}
MYPY_AND_RUFF = ("mypy==2.5.0", "ruff==0.17.8")
CORPORA = {"zod": "zod@4.6.7", "rxjs": "rxjs@7.8.2", "effect": "effect@3.22.6", "immer": "immer@10.1.1"}
# Each toolchain's mark -> its programs. Only tests with the mark may use them.
TOOLCHAINS = {
    "go": "go gofmt golangci-lint staticcheck",
    "rust": "cargo cargo-clippy rustfmt rustup",
    "jvm": "javac mvn maven gradle",
    "c": "gcc g++ clang-tidy",
    "shell": "shellcheck actionlint",
    "conda": "micromamba",
    "clients": "unshare",
}
# The marks of the test that is running; None in a benchmark.
current_marks = None


def toolchain_of(program):
    return next((mark for mark, programs in TOOLCHAINS.items() if program in programs.split()), None)


def case_of(name, *more):
    """A test's parameters, with the mark of the toolchain that the first one names."""
    mark = toolchain_of(name)
    return pytest.param(name, *more, marks=[getattr(pytest.mark, mark)] if mark else [])


def sh(*argv, cwd, **options):
    done = subprocess.run([str(part) for part in argv], cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv} failed:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def cached(kind, parts, build):
    """A folder that `build` fills once for these `parts`, however many test processes ask."""
    folder = CACHE / f"{kind}-{hashlib.sha256(repr(sorted(parts)).encode()).hexdigest()[:10]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / ".ready").touch()
    return folder


def node_modules(*packages):
    """Shared between tests: link to it, and never write in it."""

    def build(folder):
        (folder / "package.json").write_text("{}")
        sh("npm", "install", "--no-audit", "--no-fund", *packages, cwd=folder)

    return cached("node", packages, build) / "node_modules"


def venv(*requirements):
    """Shared between tests: link to it, and never write in it."""

    def build(folder):
        sh(sys.executable, "-m", "venv", ".", cwd=folder)
        sh(folder / "bin" / "pip", "install", *requirements, cwd=folder)

    return cached("venv", requirements, build)


def oldest_git():
    """A folder that holds only git 2.25, as Ubuntu 20.04 has it."""

    def build(folder):
        from_conda = ("--override-channels", "--channel", "conda-forge", "git=2.25")
        sh(require("micromamba"), "create", "--yes", "--prefix", folder / "env", *from_conda, cwd=folder)
        (folder / "git").symlink_to("env/bin/git")

    return cached("git", ["2.25"], build)


def npm_package(package):
    """The unpacked files of a published package."""

    def build(folder):
        with tarfile.open(folder / sh("npm", "pack", "--silent", package, cwd=folder).strip()) as packed:
            packed.extractall(folder, filter="data")

    return cached("package", [package], build) / "package"


def corpus_sources(name):
    """`src/` of a real TypeScript library, without its tests: path -> text."""
    source = npm_package(CORPORA[name]) / "src"
    paths = (path.relative_to(source) for path in sorted(source.rglob("*.ts")))
    left_out = {"tests", "__tests__", "benchmarks"}
    return {f"src/{path}": (source / path).read_text() for path in paths if left_out.isdisjoint(path.parts)}


def require(program):
    """A missing program fails in CI, which installs them all, and skips elsewhere."""
    mark = toolchain_of(program)
    assert mark is None or current_marks is None or mark in current_marks, f"mark this test `{mark}`"
    found = shutil.which(program)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")
    return found
