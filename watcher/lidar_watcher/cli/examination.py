"""What `doctor` looks at. It starts no daemon, downloads no tool, and runs a check only if asked."""

import os
import platform
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from lidar_engine import __version__, process
from lidar_engine.checking.by_status.options import StatusOptions
from lidar_engine.checking.confinement import Confinement
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.config import CONFIG_FILES, load_config
from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.notices import CheckNotRun, MoreNotRun, NoSandbox
from lidar_engine.core.places import CONFIG_NAME, HOME_VARIABLE, cache_folder, log_file
from lidar_engine.core.text import one_line, plural, read_source
from lidar_engine.git.history import git_folder
from lidar_engine.git.ignored import ignored_among
from lidar_engine.planning.borrowing import plan_once
from lidar_engine.process import sandbox
from lidar_engine.report.notices import describe
from lidar_engine.source.languages import source_language
from lidar_engine.source.tree import Walker
from lidar_watcher import client
from lidar_watcher.cli.shares import shares
from lidar_watcher.cli.trial import Trial
from lidar_watcher.protocol.answers import CheckerRow, DaemonStatus
from lidar_watcher.protocol.requests import GetStatus

_VERSION_SECONDS = 30
_STATUS_SECONDS = 15
# Asked for a version, these launchers would fetch the toolchain that the project pins.
_NO_DOWNLOADS = {
    "GOTOOLCHAIN": "local",
    "RUSTUP_AUTO_INSTALL": "0",
    "COREPACK_ENABLE_NETWORK": "0",
    "MISE_NOT_FOUND_AUTO_INSTALL": "false",
    "UV_OFFLINE": "1",
    "npm_config_yes": "false",
}
_STATES = {"ok": "up to date", "waiting": "due at the next pause or stop"}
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


def examine(root: str, progress: Callable[[str], None] | None = None) -> Examination:
    """With `progress`, it runs each checker once."""
    found = Examination()
    walker = _FolderCounter(root)
    files = {path for path, _ in walker.walk([""])}
    _project(found, root, len(files))
    status = _daemon_status(root)
    rows = {} if isinstance(status, client.DaemonError) else {row["name"]: row for row in status["checkers"]}
    specs = _checkers(found, Path(root), files, progress and Trial(progress), rows)
    _daemon(found, root, walker.folders, specs, status)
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
        sandbox=describe(NoSandbox(why)) if (why := sandbox.why_missing()) else sandbox.describe(),
    )
    if git_folder(root) and not shutil.which("git"):
        found.problems.append(("git is not on PATH", "install git"))


def _checkers(
    found: Examination, root: Path, files: set[str], trial: Trial | None, rows: Mapping[str, CheckerRow]
) -> Sequence[Spec]:
    """`rows` are the checkers as the daemon has them."""
    try:
        config = load_config(root)
        plan = anyio.run(
            plan_once, Project(root, files, config, os.environ), None, Path(cache_folder(root), "doctor")
        )
    except UserError as error:
        found.problems += [(line.strip(), "") for line in str(error).split("\n")]
        return ()
    versions = anyio.run(_versions, plan.specs, root)
    if trial:
        trial.run(
            root,
            config,
            {spec.name for spec in plan.specs if not (spec.problem or spec.version.would_download)},
        )
    for spec in plan.specs:
        works, version = versions.get((spec.version.argv, spec.folder), (True, spec.version.named))
        found.add(
            f"{'Checker' if spec.when == 'edit' else 'CI check'} {spec.name}",
            why=spec.origin.reason,
            command=mask(spec.label),
            program="" if spec.problem or spec.is_ci else _program(spec),
            runs=_place(spec),
            after=_builds_before(spec),
            role="it only advises, since the project has its own command for this tool"
            if spec.origin.is_guess
            else "",
            state=_state(rows.get(spec.name)) if spec.when == "stop" and not trial else "",
            version=version if works else "unknown",
            download=spec.version.would_download and f"the first check fetches {spec.version.would_download}",
            run=trial.outcomes.get(spec.name, "not tried") if trial else "",
        )
        if spec.problem:
            found.problems.append((f"{spec.name}: {spec.problem}", ""))
        elif not works:
            fix = f"reinstall it, until `{shlex.join(spec.version.argv)}` works"
            found.problems.append((f"{spec.name} does not start: {version}", fix))
        elif trial and spec.version.would_download:
            fix = f"run `{spec.label.split()[0]} --version` once"
            found.problems.append(
                (f"{spec.name} was not tried, since it would download {spec.version.would_download}", fix)
            )
        elif trial and (run := trial.runs.get(spec.name)) and run.outcome == "failed" and not run.is_not_run:
            found.problems.append((f"{spec.name} failed: {one_line(mask(run.message))}", _see_all(spec)))
    sources = {path for path in files if source_language(path) and not config.is_excluded(path)}
    if sources := sources - ignored_among(str(root), sources):
        found.sections.append(
            ("Files checked", list(shares(sources, plan.specs, trial.runs if trial else None)))
        )
    for check in plan.not_run:
        found.add(f"Not run: {check.name}", why=check.origin, command=mask(check.command), cause=check.advice)
    warnings = [each for each in plan.warnings if not isinstance(each, CheckNotRun | MoreNotRun | NoSandbox)]
    if notes := [*plan.notes, *warnings]:
        found.sections.append(("Notes", [("note", describe(note)) for note in notes]))
    if not plan.specs:
        fix = (
            "add a checker's own config (a tsconfig.json, or [tool.mypy] in pyproject.toml), "
            f"or give any command under [checkers.NAME] in {CONFIG_NAME}"
        )
        found.problems.append(("no checker was found", "mend one that is not run" if plan.not_run else fix))
    return plan.specs


def _place(spec: Spec) -> str:
    if spec.access.exemption:
        return "in the project, unconfined (sandbox = false)"
    if spec.access.writes:
        return "in a mirror"
    return "in the project" if sandbox.why_missing() else "in the project, read-only"


def _builds_before(spec: Spec) -> str:
    builds = spec.options.before if isinstance(spec.options, StatusOptions) else ()
    return mask("; ".join(each.label for each in builds))


def _state(row: CheckerRow | None) -> str:
    if row is None:
        return "no daemon has run it; `--run` tries it"
    state = _STATES.get(row["state"], row["state"])
    took = f" (last run: {row['seconds']:g} s)" if "seconds" in row else ""
    return f"{state}{took}{': ' * bool(row['message'])}{row['message']}"


def _see_all(spec: Spec) -> str:
    return f"run `{mask(spec.label)}`{f' in {spec.folder}' if spec.folder else ''} to see all it says"


def _program(spec: Spec) -> str:
    """With the script that it runs, where the program is only an interpreter."""
    return shlex.join(filter(os.path.isabs, (spec.version.argv or spec.argv)[:2]))


async def _versions(specs: Sequence[Spec], root: Path) -> dict[tuple[tuple[str, ...], str], tuple[bool, str]]:
    """By command and folder, since a version manager may choose by folder: success, and what it said."""
    answers = {}
    cores = anyio.Semaphore(process.usable_cores())

    async def ask(spec: Spec) -> None:
        answer = False, f"it gave no version in {_VERSION_SECONDS} s"
        async with cores:
            with anyio.move_on_after(_VERSION_SECONDS):
                answer = await _version(spec, root)
        answers[spec.version.argv, spec.folder] = answer

    async with anyio.create_task_group() as tasks:
        for spec in {
            (s.version.argv, s.folder): s for s in specs if s.version.argv and not s.problem
        }.values():
            tasks.start_soon(ask, spec)
    return answers


async def _version(spec: Spec, root: Path) -> tuple[bool, str]:
    confinement = Confinement.of_checker(spec, root, os.environ)
    env = os.environ | dict(confinement.variables) | dict(spec.env) | _NO_DOWNLOADS
    try:
        with confinement.enforced():
            done = await process.run(spec.version.argv, cwd=root / spec.folder, env=env)
    except process.ProcessError as error:
        return False, str(error)
    if done.status:
        return False, mask(done.describe())
    lines = (line for line in f"{done.stdout}\n{done.stderr}".split("\n") if any(map(str.isdigit, line)))
    return True, one_line(next(lines, "unknown"), 100)


def _daemon_status(root: str) -> DaemonStatus | client.DaemonError:
    try:
        return client.ask(root, GetStatus(), start=False, timeout=_STATUS_SECONDS)
    except client.DaemonError as error:
        return error
    except OSError as error:
        return client.DaemonError(str(error))


def _daemon(
    found: Examination,
    root: str,
    folders: int,
    specs: Sequence[Spec],
    status: DaemonStatus | client.DaemonError,
) -> None:
    try:
        places = {"log": log_file(root), "caches": cache_folder(root)}
    except OSError as error:
        fix = f"set {HOME_VARIABLE} to a folder that you can write in"
        return found.problems.append((f"the state folder can't be made: {error}", fix))
    if isinstance(status, client.DaemonError):
        state = "not running; `watch`, `mcp` or a hook starts it"
        if not isinstance(status, client.NotRunning):
            state = "out of reach"
            refused = isinstance(status, client.SocketsRefused)
            fix = (
                "run outside the sandbox; `check` needs no daemon" if refused else "run `lidar-harness stop`"
            )
            found.problems.append((str(status), fix))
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
            found.problems.append((f"{spec.name} failed its last run: {failed[spec.name]}", _see_all(spec)))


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
