"""An open connection to a project's daemon: it holds off the idle exit, and shows us on the dashboard."""

import threading
import time

from lidar_watcher import client

_REVIVALS = 5


class Presence:
    """Works on a thread, so that the daemon can start while the MCP library loads."""

    def __init__(self, root: str, session: str, label: str, *, begin: bool) -> None:
        self._root = root
        self._request = {"session": session, "label": label, "begin": begin, "askedAt": time.time_ns()}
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
                with client.Connection(self._root, "attach", self._request) as connection:
                    connection.receive()
                    self.began |= bool(self._request["begin"])
                    # If the session is lost later, the next answer must say so; no quiet new baseline.
                    self._request = {**self._request, "begin": False}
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
