"""The project's own compiler, and the fastest exact way to run it."""

import os
import platform
import sys
from dataclasses import dataclass

from lidar_engine.checking.project import Project
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node
from lidar_engine.tools.typescript.findings import TscChecker
from lidar_engine.tools.typescript.incremental import IncrementalTsc
from lidar_engine.tools.typescript.resident import ResidentTsc

PACKAGES = {"tsc": "typescript", "tsgo": "@typescript/native-preview", "vue-tsc": "vue-tsc"}
_NODE_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64"}


@dataclass(frozen=True, slots=True)
class Compiler:
    open: type[TscChecker] = IncrementalTsc
    argv: tuple[str, ...] = ()
    package: str = ""
    version: str = ""
    version_argv: tuple[str, ...] = ()
    problem: str = ""


def find_compiler(project: Project, folder: str, program: str) -> Compiler:
    runtime = project.which("node")
    if runtime and (archived := node.find_plug_and_play(project, folder, PACKAGES[program])):
        if program != "tsc":
            return Compiler(problem="can't run under Yarn Plug'n'Play; set `nodeLinker: node-modules`")
        return Compiler(ResidentTsc, (runtime, *archived.node_flags), archived.package, archived.install)
    launcher = node.find_bin(project, folder, program)
    package = node.find_package(project, folder, PACKAGES[program], program) or ""
    if launcher is None and not package:
        return Compiler(problem=node.not_installed(project, folder, PACKAGES[program]))
    manifest = node.manifest(project, package) if package else {}
    version = str(manifest.get("version", ""))
    if binary := _native_binary(project, package, str(manifest.get("name")), program):
        return Compiler(IncrementalTsc, (binary,), package, version, (binary, "--version"))
    if runtime is None:
        return Compiler(problem=node.NO_RUNTIME)
    command = (launcher,) if launcher else (runtime, f"{package}/bin/{program}")
    if program == "tsc" and version.startswith(("5.", "6.")):
        return Compiler(ResidentTsc, (runtime,), package, version, (*command, "--version"))
    return Compiler(IncrementalTsc, command, package, version, (*command, "--version"))


def _native_binary(project: Project, package: str, name: str, program: str) -> str | None:
    """TypeScript 7's launcher only starts this, and takes longer to do so than a warm check."""
    if program == "vue-tsc" or not project.exists(f"{package}/lib/getExePath.js"):
        return None
    architecture = _NODE_ARCHITECTURES.get(platform.machine(), platform.machine())
    provider = f"@typescript/{os.path.basename(name)}-{sys.platform}-{architecture}"
    candidates = (f"{up}/node_modules/{provider}/lib/{program}" for up in upward(package))
    return next(filter(project.exists, candidates), None)
