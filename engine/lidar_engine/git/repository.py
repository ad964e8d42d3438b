"""Where a repository stands (HEAD, refs, stash, an operation under way), and putting it back there."""

import contextlib
import glob
import hashlib
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lidar_engine.core.text import read_source
from lidar_engine.git.command import GitError, git, split_paths
from lidar_engine.git.worktree import PLAIN, git_path

REASON = "reset: lidar-harness guard"
_SYMBOLIC = "ref: "
# These belong to one work tree; branches, tags and the stash are shared by all of a repository's.
_OWN_REFS = ("refs/bisect", "refs/rewritten")
_SHARED_REFS = ("refs/heads", "refs/tags", "refs/notes")
_OPERATION_HEADS = ("ORIG_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH")
_OWN_FILES = (
    *("index", "sharedindex.*", "config.worktree", "info/sparse-checkout"),
    *(*_OPERATION_HEADS, "MERGE_*", "AUTO_MERGE", "SQUASH_MSG", "BISECT_*"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
_SHARED_FILES = ("config", "hooks", "info/exclude", "info/attributes")
_FILES_NAMING_COMMITS = (
    *(*_OPERATION_HEADS, "MERGE_HEAD"),
    *(f"rebase-{kind}/{name}" for kind in ("merge", "apply") for name in ("autostash", "orig-head", "onto")),
)


@dataclass(frozen=True)
class RefState:
    """Its field names are part of the rollback's stored format."""

    # A ref's name -> its object. "HEAD" may hold "ref: " and a branch.
    refs: dict[str, str]
    # A commit -> its message, oldest first.
    stash: dict[str, str]
    # Branches that other work trees have checked out.
    elsewhere: list[str]

    @property
    def branch(self) -> str | None:
        head = self.refs["HEAD"]
        return head.removeprefix(_SYMBOLIC) if head.startswith(_SYMBOLIC) else None

    @property
    def commit(self) -> str | None:
        return self.refs.get(self.branch or "HEAD")

    @property
    def tips(self) -> set[str]:
        return {value for value in self.refs.values() if not value.startswith(_SYMBOLIC)} | set(self.stash)


def is_own_ref(name: str) -> bool:
    return not name.startswith("refs/") or name.startswith(_OWN_REFS)


@dataclass(frozen=True)
class Repository:
    """Named by its git folder, so that it is found even when its work tree has been wrecked."""

    git_folder: str
    common_folder: str
    # Whether other work trees use it too.
    shared: bool

    @classmethod
    async def at(cls, top: str) -> Self:
        own, common = await git_path(top, "--git-dir"), await git_path(top, "--git-common-dir")
        return cls(own, common, len(await cls(own, common, False)._work_trees()) > 1)

    def state_files(self) -> list[str]:
        """Files and folders that say what is staged, what is under way and how git is set up."""
        places = [(self.git_folder, _OWN_FILES), (self.common_folder, () if self.shared else _SHARED_FILES)]
        patterns = (f"{glob.escape(folder)}/{name}" for folder, names in places for name in names)
        return sorted({path for pattern in patterns for path in glob.glob(pattern)})

    def held_locks(self) -> list[str]:
        patterns = [f"{glob.escape(self.git_folder)}/{name}.lock" for name in ("index", "HEAD")]
        if not self.shared:
            names = ("refs/heads/**/*", "refs/stash", "packed-refs", "reftable/tables.list", "config")
            patterns += [f"{glob.escape(self.common_folder)}/{name}.lock" for name in names]
        return [path for pattern in patterns for path in glob.glob(pattern, recursive=True)]

    async def staged(self) -> str:
        """A digest of the index's meaning, which a mere `git status` does not change."""
        return hashlib.sha256(await self._git("ls-files", "--stage", "-v", "-z")).hexdigest()

    async def ref_state(self) -> RefState:
        layout = "--format=%(refname) %(objectname) %(symref)"
        listed = os.fsdecode(await self._git("for-each-ref", layout, *_SHARED_REFS, *_OWN_REFS))
        rows = (line.split(" ") for line in listed.split("\n") if line)
        refs = {name: value for name, value, symbolic in rows if not symbolic}
        branch = os.fsdecode(await self._git("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))).strip("\n")
        refs["HEAD"] = (
            _SYMBOLIC + branch if branch else (await self._git("rev-parse", "HEAD")).decode().strip()
        )
        if os.path.isdir(f"{self.git_folder}/reftable"):
            # There they are no files, so `state_files` does not find them.
            refs |= await self._resolve(_OPERATION_HEADS)
        lines = [line for tree in await self._work_trees() for line in tree]
        checked_out = [line.removeprefix("branch ") for line in lines if line.startswith("branch ")]
        with contextlib.suppress(ValueError):
            checked_out.remove(branch)
        return RefState(refs, dict(await self._stash()), checked_out)

    async def pack(self, ref_state: RefState, besides: Collection[str]) -> bytes:
        """The objects behind `ref_state` and the index, less what remotes and `besides` have."""
        tips = ref_state.tips | set((await self._resolve(_FILES_NAMING_COMMITS)).values())
        newest_first = ("--sort=-committerdate", "--format=%(objectname)", "refs/remotes")
        remote = (await self._git("for-each-ref", *newest_first)).decode().split()
        known = [*(await self._resolve(besides)).values(), *remote]
        # Unless their trees are named too, every file in the index is packed.
        known += (await self._resolve(f"{commit}^{{tree}}" for commit in known[:50])).values()
        asked = "".join(f"{line}\n" for line in (*tips, *(f"^{name}" for name in known)))
        flags = ("--revs", "--indexed-objects", "--missing=allow-any", "--window=0", "--compression=1")
        return await self._git("pack-objects", *flags, "--quiet", "--stdout", stdin=asked.encode())

    async def unpack(self, pack: bytes) -> None:
        await self._git("unpack-objects", "-q", stdin=pack)

    async def has_history(self, ref_state: RefState) -> bool:
        asked = "".join(f"{tip}\n" for tip in ref_state.tips).encode()
        try:
            await self._git("rev-list", "--quiet", "--stdin", "--not", "--remotes", stdin=asked)
        except GitError:
            return False
        return True

    def make_usable(self) -> None:
        """Gives a git folder that was deleted the little that git needs to take objects again."""
        if self.git_folder == self.common_folder and not os.path.lexists(f"{self.git_folder}/HEAD"):
            uses_reftable = "reftable" in (read_source(f"{self.git_folder}/config") or "")
            for name in ("objects", "refs", *["reftable"] * uses_reftable):
                os.makedirs(f"{self.git_folder}/{name}", exist_ok=True)
            Path(self.git_folder, "HEAD").write_text(f"{_SYMBOLIC}refs/heads/main\n")

    async def move(self, saved: RefState, target: RefState) -> None:
        """Changes only what still stands as `saved`. What git refuses stays, for the caller to find."""
        names = (saved.refs.keys() | target.refs.keys()) - {*saved.elsewhere, "HEAD"}
        # Deletions first: a branch "a/b" is in the way of a branch "a".
        for name in sorted(names, key=lambda name: name in target.refs):
            old, new = saved.refs.get(name, ""), target.refs.get(name, "")
            if old != new:
                change = (name, new, old) if new else ("-d", name, old)
                await self._git("update-ref", "--no-deref", "-m", REASON, *change, ok=(0, 1, 128))
        if saved.refs["HEAD"] != target.refs["HEAD"]:
            if target.branch:
                await self._git("symbolic-ref", "-m", REASON, "HEAD", target.branch)
            else:
                await self._git("update-ref", "--no-deref", "-m", REASON, "HEAD", target.refs["HEAD"])
        if list(saved.stash.items()) != list(target.stash.items()):
            await self._move_stash(saved, target)

    async def _move_stash(self, saved: RefState, target: RefState) -> None:
        present, wanted = await self._stash(), list(target.stash.items())
        if dict(present) != saved.stash:
            return
        while present != wanted[: len(present)]:
            present.pop()
            if present:
                await self._git("reflog", "delete", "--updateref", "--rewrite", "refs/stash@{0}")
            else:
                await self._git("update-ref", "-d", "refs/stash")
        for commit, message in wanted[len(present) :]:
            logged = ("--create-reflog", "-m", message) if message else ()
            await self._git("update-ref", *logged, "refs/stash", commit)

    async def _stash(self) -> list[tuple[str, str]]:
        newest = (await self._resolve(["refs/stash"])).get("refs/stash")
        if newest is None:
            return []
        log = await self._git("log", "-g", "-z", "--no-show-signature", "--format=%H %gs", "refs/stash", "--")
        entries = (entry.partition(" ") for entry in reversed(split_paths(log)))
        # Once its reflog has expired, the ref is all there is.
        return [(commit, message) for commit, _, message in entries] or [(newest, "")]

    async def _work_trees(self) -> list[list[str]]:
        blocks = os.fsdecode(await self._git("worktree", "list", "--porcelain")).strip("\n").split("\n\n")
        trees = (block.split("\n") for block in blocks)
        return list(filter(_is_in_use, trees))

    async def _resolve(self, names: Iterable[str]) -> dict[str, str]:
        """Those that name an object."""
        asked = list(names)
        if not asked:
            return {}
        question = "".join(f"{name}\n" for name in asked).encode()
        lines = (await self._git("cat-file", "--batch-check=%(objectname)", stdin=question)).decode()
        return {name: line for name, line in zip(asked, lines.splitlines(), strict=True) if line.isalnum()}

    async def _git(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        # None of these commands looks at files, but git wants a work tree that exists.
        aim = {"GIT_DIR": self.git_folder, "GIT_WORK_TREE": self.git_folder, "GIT_NO_REPLACE_OBJECTS": "1"}
        return await git(self.git_folder, *args, stdin=stdin, env=PLAIN | aim, ok=ok)


def _is_in_use(listed: list[str]) -> bool:
    """Git before 2.31 does not say which work trees are prunable."""
    if any(line.startswith(("bare", "prunable")) for line in listed):
        return False
    return any(line.startswith("locked") for line in listed) or os.path.exists(listed[0].partition(" ")[2])
