"""Which of the config's ways out of the sandbox the user has approved."""

import logging

from lidar_engine.config import exemptions
from lidar_engine.core.errors import UserError
from lidar_watcher.daemon.checks.config import LiveConfig

_log = logging.getLogger(__name__)


class Approvals:
    def __init__(self, root: str, config: LiveConfig) -> None:
        self._root = root
        self._config = config
        self._by_commit: dict[str, frozenset[str]] = {}

    async def given(self, commit: str) -> frozenset[str]:
        """Returns the config's exemptions that stood in this commit, or that `trust` saw."""
        asked = frozenset(exemptions.asked_for(self._config.value))
        if not asked:
            return asked
        if commit not in self._by_commit:
            self._by_commit[commit] = await exemptions.in_commit(self._root, commit)
        if asked <= self._by_commit[commit]:
            return asked
        try:
            trusted = exemptions.trusted_in(self._root)
        except UserError as error:  # `trust` says the same to the user
            _log.warning("%s", error)
            trusted = frozenset()
        return asked & (self._by_commit[commit] | trusted)
