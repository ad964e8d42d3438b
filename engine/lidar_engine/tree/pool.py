"""The mirrors that a tree's checkers share. Each serves one command at a time, since commands write."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

import anyio
from anyio.to_thread import run_sync

from lidar_engine.core.places import work_tree_of
from lidar_engine.tree.earlier import EarlierTree
from lidar_engine.tree.mirror import Mirror

# Each is a copy of the tree on disk, and is made only once a checker needs it.
_MOST_MIRRORS = 4


class MirrorPool:
    """A checker always gets the same mirror, so that it finds its caches there."""

    def __init__(self, mirrors: Sequence[Mirror]) -> None:
        self._mirrors = tuple(mirrors)
        self._turns = {mirror: anyio.Lock() for mirror in mirrors}
        self._assigned: dict[str, Mirror] = {}
        self._was_borrowed = False

    @classmethod
    def of_present(cls, root: Path, caches: Path, *, size: int = _MOST_MIRRORS, watch: bool = False) -> Self:
        """No other process may be using `caches`."""
        top = work_tree_of(str(root))
        return cls([Mirror(caches / "mirrors" / str(number), top, watch=watch) for number in range(size)])

    @classmethod
    @asynccontextmanager
    async def of_earlier(cls, tree: EarlierTree, caches: Path) -> AsyncIterator[tuple[Self, Mirror]]:
        """A pool of one mirror, which is ready. It lacks the project's folder if that began later."""
        mirror = Mirror(caches / "mirrors/earlier", str(tree.top), tree)
        pool = cls([mirror])
        try:
            await mirror.update()
            yield pool, mirror
        finally:
            await pool.close()

    @property
    def earlier(self) -> Mirror | None:
        """The one mirror, if it is of an earlier tree."""
        return self._mirrors[0] if self._mirrors[0].earlier else None

    @asynccontextmanager
    async def borrow(
        self,
        user: str,
        changed: Iterable[str] = (),
        needed: Collection[str] = (),
        can_resume: Callable[[Mirror], bool] | None = None,
    ) -> AsyncIterator[Mirror]:
        """A mirror that is up to date. The arguments are those of `Mirror.update`, but for the last.

        A user that gives `can_resume` runs builds. It goes on from what they left, or else starts afresh.
        """
        mirror = self._mirror_of(user)
        async with self._turns[mirror]:
            is_ready = mirror.earlier is not None and not self._was_borrowed
            if can_resume is not None:
                is_ready = can_resume(mirror)
            if mirror.lacks(needed) or not is_ready:
                await mirror.update(user, changed, needed, is_fresh=can_resume is not None)
            self._was_borrowed = True
            yield mirror

    async def restore(self) -> None:
        """Undoes what the last command did to the mirror of an earlier tree, so that it can be read."""
        if self._was_borrowed and self.earlier is not None:
            await self.earlier.update()
            self._was_borrowed = False

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            for mirror in self._mirrors:
                await run_sync(mirror.close)

    def _mirror_of(self, user: str) -> Mirror:
        """The mirror that it had in an earlier process, or else the one with the fewest users."""
        if user not in self._assigned:
            users = Counter(self._assigned.values())
            self._assigned[user] = min(
                self._mirrors, key=lambda each: (not each.has_served(user), users[each])
            )
        return self._assigned[user]
