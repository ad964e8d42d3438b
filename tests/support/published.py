"""A Go module and a crate as their registries publish them: path -> bytes."""

import json
from pathlib import Path

from support.toolchains import cached, require, sh


def _files(top):
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def go_module(name):
    return _files(Path(json.loads(sh(require("go"), "mod", "download", "-json", name, cwd="/"))["Dir"]))


def crate_files(name, version):
    def fetch(folder):
        package = '[package]\nname = "user"\nversion = "0.1.0"\n[lib]\npath = "Cargo.toml"\n'
        (folder / "Cargo.toml").write_text(f'{package}[dependencies]\n{name} = "={version}"\n')
        sh(require("cargo"), "vendor", cwd=folder)

    return _files(cached("crate", [f"{name} {version}"], fetch) / "vendor" / name)
