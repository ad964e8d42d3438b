"""A private, lasting copy of a tree, which is brought up to date by what changed."""

import os
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync

from lidar_engine.core.errors import UserError
from lidar_engine.core.loan import NO_LOAN
from lidar_engine.core.paths import is_within, upward
from lidar_engine.core.places import is_work_tree, make_private
from lidar_engine.core.stamps import digest_of
from lidar_engine.core.whereabouts import is_old
from lidar_engine.process import sandbox
from lidar_engine.tree.changes import FolderChanges
from lidar_engine.tree.copying import Copier, CopySource, remove
from lidar_engine.tree.earlier import EarlierListing, EarlierTree
from lidar_engine.tree.entries import Paths
from lidar_engine.tree.installed import editable_sources
from lidar_engine.tree.lending import loan_of
from lidar_engine.tree.present import PresentTree, is_cache
from lidar_engine.tree.repository import MirrorRepository

# Package managers would else install into the mirror, whose packages are only links.
_NO_INSTALLS = {"UV_NO_SYNC": "1", "npm_config_verify_deps_before_run": "false"}
_TRIES = 4
_PROJECT_LINK = "project"


class Mirror:
    """No other process may be using `home`, and no command may run in the mirror during `update`."""

    def __init__(
        self, home: Path, top: str, earlier: EarlierTree | None = None, *, watch: bool = False
    ) -> None:
        """With `watch`, an update after the first looks only at the folders in which something happened."""
        self.earlier = earlier
        self._home = Path(os.path.realpath(home))
        # Tools look for settings above their folder, so a mirror must not lie in the project.
        self._is_temporary = is_within(self._home, top)
        if self._is_temporary:
            self._home = _temporary_home(self._home, top)
        self.paths = Paths(top, f"{self._home}/tree")
        self._changes = FolderChanges(self.paths, enabled=watch and earlier is None)
        self._copier: Copier
        self._repository = MirrorRepository(self.paths, self._home)
        self._present: PresentTree | None = None
        self._needed: set[str] = set()
        self.loan = NO_LOAN
        self._commits: dict[str, str] = {}
        # What commands have done there since the last update, in their checker's own terms.
        self.progress: object = None
        self._is_open = False

    @property
    def writable(self) -> tuple[str, ...]:
        """The folders in which a command may write."""
        return self.paths.in_mirror(self.paths.top), str(self._repository.state)

    @property
    def readable(self) -> tuple[str, ...]:
        """What its links lead to in the project, and all that is ours."""
        return str(self._home), *(self._present.left_in_place if self._present else ())

    def has_served(self, user: str) -> bool:
        """Whether it was ever updated for this user, in this process or an earlier one."""
        return self._mark_of(user).exists()

    async def update(
        self,
        user: str = "",
        changed: Iterable[str] = (),
        needed: Iterable[str] = (),
        *,
        is_fresh: bool = False,
    ) -> None:
        """Also undoes what commands did there. Raises OSError or UserError.

        `changed` are absolute paths that are known to have changed. `needed` are some that the command
        reads, and that are copied even from a folder of build output. With `is_fresh`, not even the
        git-ignored files that this user's commands made are kept.
        """
        self.progress = None
        # It may be called on behalf of a confined checker, which has other rights than it needs.
        with sandbox.confined(None):
            try:
                await self._update(user, list(changed), needed, is_fresh)
            except BaseException:
                self._changes.reset()
                raise

    def lacks(self, paths: Iterable[str]) -> set[str]:
        """The folders of build output or caches, not yet copied, in which these absolute paths lie."""
        folders = {folder for path in paths for folder in upward(path) if is_within(folder, self.paths.top)}
        return {folder for folder in folders - self._needed if is_cache(folder)}

    def redirected(self, environ: Mapping[str, str]) -> dict[str, str]:
        """For finding programs. The home folder stays, even if it lies in the project."""
        return {
            name: value if name == "HOME" else self.paths.redirect(value) for name, value in environ.items()
        }

    def environment(self, environ: Mapping[str, str], python_environments: Iterable[str]) -> dict[str, str]:
        """The variables for a command in the mirror, so that none of them leads back to the project."""
        env = self.redirected(environ) | _NO_INSTALLS | without_maven_install(environ)
        active = (env.get("VIRTUAL_ENV", ""), env.get("CONDA_PREFIX", ""))
        if sources := editable_sources([*python_environments, *active], self.paths):
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), *sources]))
        if self._commits:
            env["PATH"] = os.pathsep.join([str(self._repository.programs), env.get("PATH", os.defpath)])
        return env

    def close(self) -> None:
        """It stays on disk for the next run. It blocks."""
        self._changes.reset()
        was_open, self._is_open = self._is_open, False
        with suppress(OSError):
            if was_open and self._is_temporary:
                remove(self._home)
            elif was_open:
                self._copier.save(self._home / "records")

    async def _update(
        self, user: str, changed: Collection[str], needed: Iterable[str], is_fresh: bool
    ) -> None:
        if lacking := self.lacks(needed):
            self._needed |= lacking
            self._changes.reset()
        if (loan := await run_sync(loan_of, self.paths.top)) is not self.loan:
            self.loan = loan
            self._changes.reset()
        is_first = not self._is_open or not os.path.isdir(self.writable[0])
        if is_first:
            await run_sync(self._open)
        if not self.has_served(user):
            self._mark_of(user).touch()
        self._home.touch()  # its time says when it was last of use

        if is_fresh:
            self._copier.disown()
        if self.earlier is None:
            await run_sync(self._copy_present, user, changed)
        else:
            await self._copy_earlier(self.earlier, user)
        is_committing = is_first or self.earlier is not None
        if is_committing:
            with sandbox.confined(sandbox.Rules(own=self.writable)):
                await self._repository.commit(self._commits)
        self._repository.prepare_for_command(self._commits, is_committed=is_committing)

    def _mark_of(self, user: str) -> Path:
        return self._home / f"user-{digest_of(os.fsencode(user))}"

    def _open(self) -> None:
        make_private(self.paths.base)
        if os.lstat(self._home).st_uid != os.getuid():
            raise UserError(f"{self._home} belongs to another user; remove it")
        self._repository.state.mkdir(exist_ok=True)
        remove(self._home / _PROJECT_LINK)
        (self._home / _PROJECT_LINK).symlink_to(self.paths.top)
        self._changes.reset()
        self._copier = Copier(self.paths, self._changes.watch)
        self._copier.load(self._home / "records")
        self._is_open = True

    def _copy_present(self, owner: str, changed: Collection[str]) -> None:
        shallow, deep = self._changes.take()
        if self._present is None or "/" in deep:
            self._present = PresentTree(self.paths, self._needed, self.loan)
        self._copy(self._present, owner, shallow.union(map(os.path.dirname, changed)), deep)
        if is_work_tree(self.paths.top):
            submodules = filter(is_work_tree, self._present.submodules)
            self._commits = dict.fromkeys([self.paths.top, *submodules], "")

    async def _copy_earlier(self, tree: EarlierTree, owner: str) -> None:
        staging = self._home / "staging"
        # What commands left behind is of no use to another tree.
        owner += digest_of(ascii((tree.saved.commit, sorted(tree.saved.files.items()))).encode())
        for _ in range(_TRIES):
            await run_sync(remove, staging)
            staging.mkdir()
            self._present = await run_sync(PresentTree, self.paths, self._needed, self.loan)
            listing = EarlierListing(tree, self.paths, self._present, staging)
            await listing.work_out()
            self._commits = listing.commits
            is_whole = await run_sync(self._copy, listing, owner, (), ("/",))
            await run_sync(remove, staging)
            if is_whole:
                return
        raise UserError("files kept changing while the earlier tree was copied")

    def _copy(self, source: CopySource, owner: str, shallow: Collection[str], deep: Collection[str]) -> bool:
        # Confined as well, in case a command has left something running that swaps a folder for a link.
        rules = sandbox.Rules(own=(self.paths.base,))
        return sandbox.call(rules, lambda: self._copier.update(source, owner, shallow, deep))


def without_maven_install(environ: Mapping[str, str]) -> dict[str, str]:
    """Maven's `install` would put each build, an earlier tree's too, into the user's own repository."""
    return {"MAVEN_OPTS": f"{environ.get('MAVEN_OPTS', '')} -Dmaven.install.skip=true".strip()}


def is_abandoned(home: Path) -> bool:
    """Whether a mirror's project has gone, or nothing has used the mirror for long."""
    link = home / _PROJECT_LINK
    return (link.is_symlink() and not link.exists()) or is_old(home, *home.glob("*"))


def _temporary_home(wanted: Path, top: str) -> Path:
    """The same each time, so that the next run takes over what a killed one left."""
    temporary = os.path.realpath(tempfile.gettempdir())
    if is_within(temporary, top):
        raise UserError("the mirror needs a folder outside the project; point TMPDIR at one")
    return Path(temporary, f"lidar-harness-mirror-{digest_of(os.fsencode(wanted))}")
