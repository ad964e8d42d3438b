"""What `doctor` looks at. It starts no daemon and no check; of a tool it asks only the version."""

import os
import platform
import shlex
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from lidar_engine import __version__, process
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.config import CONFIG_FILES, load_config
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.places import CONFIG_NAME, HOME_VARIABLE, cache_folder, log_file
from lidar_engine.core.text import one_line, plural, read_source
from lidar_engine.git.history import git_folder
from lidar_engine.planning.plan import make_plan
from lidar_engine.source.tree import Walker
from lidar_watcher import client
from lidar_watcher.protocol.requests import GetStatus

_VERSION_SECONDS = 30
_STATUS_SECONDS = 15
_WATCH_LIMIT = "/proc/sys/fs/inotify/max_user_watches"


@dataclass(slots=True)
class Examination:
    sections: list[tuple[str, list[tuple[str, str]]]] = field(default_factory=list)
    # Each with its fix, which is "" where the problem's own text gives it.
    problems: list[tuple[str, str]] = field(default_factory=list)

    def add(self, title: str, **facts: str) -> None:
        self.sections.append((title, [(label, value) for label, value in facts.items() if value]))


class _FolderCounter(Walker):
    folders = 0

    def before_listing(self, folder: str) -> None:
        self.folders += 1


def examine(root: str) -> Examination:
    found = Examination()
    walker = _FolderCounter(root)
    files = {path for path, _ in walker.walk([""])}
    _project(found, root, len(files))
    specs = _checkers(found, Path(root), files)
    _daemon(found, root, walker.folders, specs)
    return found


def _project(found: Examination, root: str, files: int) -> None:
    own, shared = (read_source(f"{root}/{name}") for name in CONFIG_FILES)
    config = "pyproject.toml" if "tool.lidar-harness" in (shared or "") else "none, so all is detected"
    found.add(
        f"lidar-harness {__version__}",
        python=f"{platform.python_version()} ({sys.executable})",
        project=f"{root} ({plural(files, 'file')})",
        config=config if own is None else CONFIG_NAME,
        git=git_folder(root) or "no repository, so --since, review and guard can't be used",
    )
    if git_folder(root) and not shutil.which("git"):
        found.problems.append(("git is not on PATH", "install git"))


def _checkers(found: Examination, root: Path, files: set[str]) -> Sequence[Spec]:
    try:
        plan = make_plan(Project(root, files, load_config(root), os.environ))
    except UserError as error:
        found.problems += [(line.strip(), "") for line in str(error).split("\n")]
        return ()
    versions = anyio.run(_versions, plan.specs, root)
    for spec in plan.specs:
        works, version = versions.get((spec.version_argv, spec.folder), (True, ""))
        found.add(
            f"Checker {spec.name}",
            why=spec.reason,
            command=mask(spec.label),
            program="" if spec.problem else _program(spec),
            version=version if works else "unknown",
        )
        if spec.problem:
            found.problems.append((f"{spec.name}: {spec.problem}", ""))
        elif not works:
            fix = f"reinstall it, until `{shlex.join(spec.version_argv)}` works"
            found.problems.append((f"{spec.name} does not start: {version}", fix))
    for check in plan.not_run:
        found.add(f"Not run: {check.name}", why=check.origin, command=mask(check.command), fix=check.advice)
    if plan.notes:
        found.sections.append(("Left out", [("note", mask(note)) for note in plan.notes]))
    if not plan.specs:
        fix = (
            "add a checker's own config (a tsconfig.json, or [tool.mypy] in pyproject.toml), "
            f"or give any command under [checkers.NAME] in {CONFIG_NAME}"
        )
        found.problems.append(("no checker was found", fix))
    return plan.specs


def _program(spec: Spec) -> str:
    """With the script that it runs, where the program is only an interpreter."""
    return shlex.join(filter(os.path.isabs, (spec.version_argv or spec.argv)[:2]))


async def _versions(specs: Sequence[Spec], root: Path) -> dict[tuple[tuple[str, ...], str], tuple[bool, str]]:
    """By command and folder, since a version manager may choose by folder: success, and what it said."""
    answers = {}
    cores = anyio.Semaphore(process.usable_cores())

    async def ask(spec: Spec) -> None:
        answer = False, f"it gave no version in {_VERSION_SECONDS} s"
        async with cores:
            with anyio.move_on_after(_VERSION_SECONDS):
                answer = await _version(spec, root)
        answers[spec.version_argv, spec.folder] = answer

    async with anyio.create_task_group() as tasks:
        for spec in {
            (s.version_argv, s.folder): s for s in specs if s.version_argv and not s.problem
        }.values():
            tasks.start_soon(ask, spec)
    return answers


async def _version(spec: Spec, root: Path) -> tuple[bool, str]:
    try:
        done = await process.run(spec.version_argv, cwd=root / spec.folder, env=os.environ | dict(spec.env))
    except process.ProcessError as error:
        return False, str(error)
    if done.status:
        return False, mask(done.describe())
    lines = (line for line in f"{done.stdout}\n{done.stderr}".split("\n") if any(map(str.isdigit, line)))
    return True, one_line(next(lines, "unknown"), 100)


def _daemon(found: Examination, root: str, folders: int, specs: Sequence[Spec]) -> None:
    try:
        places = {"log": log_file(root), "caches": cache_folder(root)}
    except OSError as error:
        fix = f"set {HOME_VARIABLE} to a folder that you can write in"
        return found.problems.append((f"the state folder can't be made: {error}", fix))
    try:
        status = client.ask(root, GetStatus(), start=False, timeout=_STATUS_SECONDS)
    except client.DaemonError as error:
        state = "not running; `watch`, `mcp` or a hook starts it"
        if not isinstance(error, client.NotRunning):
            state = "out of reach"
            refused = isinstance(error, client.SocketsRefused)
            fix = (
                "run outside the sandbox; `check` needs no daemon" if refused else "run `lidar-harness stop`"
            )
            found.problems.append((str(error), fix))
        return found.add("Daemon", state=state, watcher=_watch_budget(found, folders), **places)
    health = status["watcher"]
    found.add(
        "Daemon",
        state=f"running as process {status['pid']}, version {status['version']}, "
        + plural(status["clients"], "client"),
        watcher=f"{health['mode']}, {plural(health['files'], 'file')}, {health['watches']} folders watched",
        **places,
    )
    if health["problem"]:
        found.problems.append((health["problem"], ""))
    for audit in status.get("audits", ()):
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(audit["time"]))
        found.add(f"Self-audit of {audit['name']}", time=when, outcome=audit["outcome"])
        if audit["wrong"]:
            fix = (
                "a cold run replaced it; please report this with the log, and `lidar-harness stop` clears it"
            )
            found.problems.append((f"a warm result of {audit['name']} was wrong: {audit['outcome']}", fix))
    failed = {row["name"]: row["message"] for row in status["checkers"] if row["state"] == "failed"}
    for spec in specs:
        if spec.name in failed and not spec.problem:
            fix = f"run `{mask(spec.label)}`{f' in {spec.folder}' if spec.folder else ''} to see all it says"
            found.problems.append((f"{spec.name} failed its last run: {failed[spec.name]}", fix))


def _watch_budget(found: Examination, folders: int) -> str:
    needed = f"{plural(folders, 'folder')} to watch"
    limit = (read_source(_WATCH_LIMIT) or "").strip()
    if not limit.isdigit():
        return needed
    if folders > int(limit):
        fix = f"run `sudo sysctl fs.inotify.max_user_watches={max(2 * folders, 524288)}`"
        found.problems.append(
            (f"there are {needed}, but inotify allows {limit}; answers will be slower", fix)
        )
    return f"{needed}; inotify allows {limit}"
