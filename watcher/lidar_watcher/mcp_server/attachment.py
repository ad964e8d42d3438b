"""An open connection to a project's daemon: it holds off the idle exit, and shows us on the dashboard."""

import threading
import time
from dataclasses import replace

from lidar_watcher import client
from lidar_watcher.protocol.requests import Attach

_REVIVALS = 5


class Attachment:
    """Works on a thread, so that the daemon can start while the MCP library loads."""

    def __init__(self, root: str, session: str, label: str, *, begin: bool) -> None:
        self._root = root
        self.request = Attach(session=session, label=label, begin=begin)
        self.attached = threading.Event()
        self.began = self.refused = False
        self._thread = threading.Thread(target=self._hold, daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def _hold(self) -> None:
        """Brings a killed daemon back, but not one that the user stopped."""
        failures = 0
        while failures < _REVIVALS:
            connected_at = time.monotonic()
            try:
                with client.Connection(self._root, self.request.as_message()) as connection:
                    connection.receive()
                    self.began |= self.request.begin
                    # If the session is lost later, the next answer must say so; no quiet new baseline.
                    self.request = replace(self.request, begin=False)
                    self.attached.set()
                    connection.receive()
                    break
            except client.ConnectionLost:
                failures = failures + 1 if time.monotonic() - connected_at < 60 else 1
                time.sleep(0.3 * failures)
            except client.DaemonError as error:
                self.refused = isinstance(error, client.SocketsRefused)
                break
        self.attached.set()
