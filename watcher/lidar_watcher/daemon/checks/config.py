"""The config as it is on disk now."""

import logging
from pathlib import Path

from lidar_engine.config import CONFIG_FILES, Config, load_config
from lidar_engine.core.errors import ConfigError
from lidar_watcher.daemon.files.index import FileIndex

_log = logging.getLogger(__name__)


class LiveConfig:
    """The project's config. The last good version stays in force while the file is broken."""

    def __init__(self, index: FileIndex) -> None:
        self._root = Path(index.root)
        self._feed = index.subscribe()
        self._value = Config()
        self._problem = ""
        self._ever_loaded = False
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
        """Raises ConfigError if no config has ever loaded: the defaults would check the wrong things."""
        if self.problem and not self._ever_loaded:
            raise ConfigError(self._problem)
        return self._value

    def _refresh(self) -> None:
        if self._feed:
            changes = self._feed.take()
            if changes.touched.intersection(CONFIG_FILES) or changes.suspect.intersection(CONFIG_FILES):
                self._load()

    def _load(self) -> None:
        before = self._problem
        try:
            loaded = load_config(self._root)
            # The same object while nothing differs, since every question compares it.
            if loaded != self._value:
                self._value = loaded
            self._problem = ""
            self._ever_loaded = True
        except ConfigError as error:
            self._problem = str(error)
        if self._problem != before:
            _log.warning("config: %s", self._problem or "mended")
