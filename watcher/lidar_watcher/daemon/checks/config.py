"""The config as it is on disk now."""

import logging
from pathlib import Path

from lidar_engine.config import CONFIG_FILES, Config, load_config
from lidar_engine.core.errors import ConfigError
from lidar_watcher.daemon.files.index import FileIndex

_log = logging.getLogger(__name__)


class LiveConfig:
    """The last good one stays in force while the file is broken."""

    def __init__(self, index: FileIndex) -> None:
        self._root, self._feed = Path(index.root), index.subscribe()
        self._value, self._problem, self._ever_loaded = Config(), "", False
        self._load()

    @property
    def value(self) -> Config:
        self._refresh()
        return self._value

    @property
    def problem(self) -> str:
        self._refresh()
        return self._problem

    def require(self) -> Config:
        """Raises ConfigError if none has ever loaded: the defaults would check the wrong things."""
        if self.problem and not self._ever_loaded:
            raise ConfigError(self._problem)
        return self._value

    def _refresh(self) -> None:
        if self._feed:
            changes = self._feed.take()
            if any(name in changes.touched or name in changes.suspect for name in CONFIG_FILES):
                self._load()

    def _load(self) -> None:
        before = self._problem
        try:
            loaded = load_config(self._root)
            # The same object while nothing differs, since every question compares it.
            self._value = self._value if loaded == self._value else loaded
            self._problem, self._ever_loaded = "", True
        except ConfigError as error:
            self._problem = str(error)
        if self._problem != before:
            _log.warning("config: %s", self._problem or "mended")
