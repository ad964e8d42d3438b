"""Adds our reporters to a test command, through its environment. The command itself stays as it is written.

The run's scratch folder gets a copy of the reporters, which find all else beside themselves:

    bin/         shim.sh, under the names of the programs that it stands in for
    python/      first on PYTHONPATH
    node/        NODE_OPTIONS requires its preload.cjs
    events/      one report for each call of a runner
    orders.json  for a repeat, the order of the first run

A reporter takes these out of the environment again before the first test runs.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from lidar_engine.suites.model import Suite, SuiteJob

REPORT_VARIABLE = "LIDAR_HARNESS_JUNIT"
_REPORTERS = Path(__file__).with_name("reporters")
_FOLDER_BY_SUFFIX = {".py": "python", ".cjs": "node", ".mjs": "node"}
_SHIMMED = ("node", "go", "cargo", "python", "python3", "pytest", "coverage", "uv", "poetry", "pdm", "pipenv")


def add_reporters(job: SuiteJob, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that differ from `env`. It blocks."""
    scratch, search = job.scratch, env.get("PATH", os.defpath)
    for name in ("bin", "python", "node", "events"):
        (scratch / name).mkdir()
    for file in _REPORTERS.iterdir():
        if file.suffix in _FOLDER_BY_SUFFIX:
            shutil.copyfile(file, scratch / _FOLDER_BY_SUFFIX[file.suffix] / file.name)
    (scratch / "orders.json").write_text(json.dumps(job.orders))

    _write_program(scratch / "own-python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    _write_program(scratch / "shim", (_REPORTERS / "shim.sh").read_text())
    for name in _SHIMMED:
        if shutil.which(name, path=search):
            (scratch / "bin" / name).symlink_to("../shim")

    return {
        "PATH": f"{scratch}/bin{os.pathsep}{search}",
        "PYTHONPATH": os.pathsep.join(filter(None, [f"{scratch}/python", env.get("PYTHONPATH")])),
        "NODE_OPTIONS": " ".join(
            filter(None, [env.get("NODE_OPTIONS"), f'--require "{scratch}/node/preload.cjs"'])
        ),
    }


def report_file(job: SuiteJob) -> Path:
    """Where a command of the config's may write JUnit XML."""
    return job.scratch / "junit.xml"


def argv_of(suite: Suite, job: SuiteJob) -> list[str]:
    argv = [word.replace("{report}", str(report_file(job))) for word in suite.command.argv]
    programs = suite.command.programs
    if len(programs) != 1 or programs[0].runner is None or programs[0].runner.name != "gradle":
        return argv
    # Gradle takes a script through no variable.
    script = ["--init-script", str(_REPORTERS / "tests.gradle")]
    if "-c" not in argv[:-1]:
        return [*argv, *script]
    return [*argv[:-1], f"{argv[-1]} {shlex.join(script)}"] if "gradle" in argv[-1] else argv


def _write_program(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o700)
