"""The mirrors that a tree's checkers share. Each serves one command at a time, since commands write."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence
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
    """A checker gets the mirror that it had last where it can, so that it finds its caches there."""

    def __init__(self, mirrors: Sequence[Mirror]) -> None:
        # The one that has been free for longest comes first.
        self._free = list(mirrors)
        self._mirrors = tuple(mirrors)
        self._was_borrowed = False
        self._turns = anyio.Semaphore(len(mirrors))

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
        self, user: str, changed: Iterable[str] = (), needed: Collection[str] = ()
    ) -> AsyncIterator[Mirror]:
        """A mirror that is up to date. The arguments are those of `Mirror.update`."""
        async with self._turns:
            users = {mirror.last_user: mirror for mirror in reversed(self._free)}
            mirror = users.get(user) or users.get(None) or self._free[0]
            self._free.remove(mirror)
            try:
                if self._was_borrowed or mirror.earlier is None or mirror.lacks(needed):
                    await mirror.update(user, changed, needed)
                self._was_borrowed = True
                yield mirror
            finally:
                self._free.append(mirror)

    async def restore(self) -> None:
        """Undoes what the last command did to the mirror of an earlier tree, so that it can be read."""
        if self._was_borrowed and self.earlier is not None:
            await self.earlier.update()
            self._was_borrowed = False

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            for mirror in self._mirrors:
                await run_sync(mirror.close)
