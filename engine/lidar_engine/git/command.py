"""Calling git on the folder that we name, whatever the environment says."""

import os
from collections.abc import Mapping

from lidar_engine import process
from lidar_engine.core.errors import UserError

# These aim git at one repository. A git hook sets them for all that it starts.
_AIMING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_QUARANTINE_PATH",
)
# These change how git reads our questions or words its answers, so our own calls go without them.
_REWORDING = (
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
    *("GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_CONFIG", "GIT_CEILING_DIRECTORIES", "GIT_REFLOG_ACTION"),
    *("GIT_DEFAULT_HASH", "GIT_DEFAULT_REF_FORMAT", "GIT_TEMPLATE_DIR", "GIT_TRACE"),
)
# What `git -c` sets. It leaves the user's GIT_CONFIG_COUNT alone, which git before 2.31 does not know.
_SETTINGS = "GIT_CONFIG_PARAMETERS"
_OURS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

Folder = str | os.PathLike[str]


class GitError(UserError):
    """Git is missing, or refused."""


def without_git_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Without those that aim git at a repository. GIT_SSH_COMMAND and the like stay."""
    return {k: v for k, v in environ.items() if k not in _AIMING}


def switching_off(*more: str) -> dict[str, str]:
    """Variables that turn off hooks, which could veto or add to what we do, and a stale file monitor."""
    # Empty means off. Git before 2.36 would run a file monitor named "false".
    settings = dict.fromkeys(("core.fsmonitor", *more), "") | {"core.hooksPath": os.devnull}
    return {_SETTINGS: " ".join(f"'{key}={value}'" for key, value in settings.items())}


async def git(
    folder: Folder,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Its output; raises GitError unless the exit status is in `ok`."""
    try:
        done = await process.run(["git", *args], cwd=folder, env=_environment(env), stdin=stdin)
    except process.ProcessError as error:
        raise GitError(f"git {args[0]}: {error}") from error
    return _output(done, args, ok)


def git_now(folder: Folder, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
    """`git`, for code that can't await."""
    try:
        done = process.run_now(["git", *args], cwd=folder, env=_environment(None), stdin=stdin)
    except process.ProcessError as error:
        raise GitError(f"git {args[0]}: {error}") from error
    return _output(done, args, ok)


def split_paths(output: bytes) -> list[str]:
    """The entries of `-z` output."""
    return [os.fsdecode(entry) for entry in output.split(b"\0") if entry]


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    inherited = {k: v for k, v in without_git_variables(os.environ).items() if k not in _REWORDING}
    environment = inherited | _OURS | dict(extra or {})
    if extra and _SETTINGS in extra and inherited.get(_SETTINGS):
        environment[_SETTINGS] = f"{inherited[_SETTINGS]} {extra[_SETTINGS]}"
    return environment


def _output(done: process.Finished, args: tuple[str, ...], ok: tuple[int, ...]) -> bytes:
    if done.status not in ok:
        raise GitError(f"git {args[0]}: {done.describe()}")
    return done.out
