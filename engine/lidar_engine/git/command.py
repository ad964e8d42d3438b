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
)
# These say who the user is and where git lives; every other GIT_ variable may change what git answers.
_KEPT = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
_OURS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

Folder = str | os.PathLike[str]


class GitError(UserError):
    """Git is missing, or refused."""


def without_git_variables(environ: Mapping[str, str], *, keep_settings: bool = False) -> dict[str, str]:
    """`keep_settings` is for a user's own command, which may need GIT_SSH_COMMAND and the like."""
    if keep_settings:
        return {k: v for k, v in environ.items() if k not in _AIMING}
    return {k: v for k, v in environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}


def switching_off(*more: str) -> dict[str, str]:
    """Variables that turn off hooks, which could veto or add to what we do, and a stale file monitor."""
    settings = dict.fromkeys(("core.fsmonitor", *more), "false") | {"core.hooksPath": os.devnull}
    keys = {f"GIT_CONFIG_KEY_{number}": key for number, key in enumerate(settings)}
    values = {f"GIT_CONFIG_VALUE_{number}": value for number, value in enumerate(settings.values())}
    return {"GIT_CONFIG_COUNT": str(len(settings))} | keys | values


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
    return without_git_variables(os.environ) | _OURS | dict(extra or {})


def _output(done: process.Finished, args: tuple[str, ...], ok: tuple[int, ...]) -> bytes:
    if done.status not in ok:
        raise GitError(f"git {args[0]}: {done.describe()}")
    return done.out
