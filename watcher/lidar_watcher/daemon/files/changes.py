"""What changed on disk, and a feed that keeps it until its reader is ready."""

from dataclasses import dataclass, field

from lidar_watcher.daemon.notifier import Notifier


@dataclass(slots=True)
class Changes:
    touched: set[str] = field(default_factory=set)
    came_or_went: set[str] = field(default_factory=set)
    # Their stamps are the same, but too young to prove it.
    suspect: set[str] = field(default_factory=set)
    root_replaced: bool = False
    # Of the absolute paths that the index was asked to `watch`: those that changed, and those that are as
    # they were but may have been otherwise in between.
    paths_changed: set[str] = field(default_factory=set)
    paths_disturbed: set[str] = field(default_factory=set)
    # When the last of them happened, on the monotonic clock. The debounce counts from here.
    at: float = 0.0

    def __bool__(self) -> bool:
        paths = self.paths_changed or self.paths_disturbed
        return bool(self.touched or self.suspect or self.root_replaced or paths)


class ChangeFeed:
    def __init__(self) -> None:
        self._waiting = Changes()
        self._added = Notifier()

    def add(self, changes: Changes) -> None:
        self._waiting.touched |= changes.touched
        self._waiting.came_or_went |= changes.came_or_went
        self._waiting.suspect |= changes.suspect
        self._waiting.root_replaced |= changes.root_replaced
        self._waiting.paths_changed |= changes.paths_changed
        self._waiting.paths_disturbed |= changes.paths_disturbed
        self._waiting.at = max(self._waiting.at, changes.at)
        self._added.fire()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def take(self) -> Changes:
        """All that was added since the last call."""
        changes, self._waiting = self._waiting, Changes()
        return changes

    async def wait(self) -> None:
        while not self._waiting:
            await self._added.wait()
