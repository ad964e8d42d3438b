"""The connection to the daemon, kept up from a thread."""

import threading
import time
import uuid
from collections.abc import Callable

from lidar_engine.core.places import log_file
from lidar_watcher import client
from lidar_watcher.dashboard.events import Inbox, Lost, NewFrame, StatusMessage, Stopped
from lidar_watcher.protocol.requests import JsonObject, Recheck, Request, Reset, Watch

_LOSSES_IN_A_ROW = 6
_STEADY_SECONDS = 10


class Feed:
    def __init__(self, root: str, inbox: Inbox) -> None:
        self._root = root
        self._inbox = inbox
        # Kept across reconnects, so that a new daemon forgives nothing.
        self._session = f"watch-{uuid.uuid4().hex}"
        # Whether frames list the baseline, and their filter.
        self._wanted = False, ""
        # Held while nobody takes frames, so that they do not pile up.
        self.paused = threading.Lock()
        self._connection: client.Connection | None = None
        self._is_closed = False

    def start(self) -> None:
        self._in_thread(self._follow)

    def ask_for(self, *, baseline: bool, filter: str) -> None:
        if (baseline, filter) != self._wanted:
            self._wanted = baseline, filter
            self.reconnect()

    def reconnect(self) -> None:
        """Which brings a frame, even if nothing has changed."""
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def close(self) -> None:
        self._is_closed = True
        self.reconnect()

    def recheck(self) -> None:
        self._request(Recheck(), "Every checker runs again, cold.")

    def reset(self) -> None:
        self._request(Reset(session=self._session), "New baseline taken. Agents keep their own.")

    def _request(self, request: Request[JsonObject], done: str) -> None:
        def ask() -> None:
            try:
                answer = client.ask(self._root, request, start=False)
                self._inbox.post(StatusMessage(done if answer.get("ok", True) else answer["message"]))
            except client.DaemonError as error:
                self._inbox.post(StatusMessage(f"Could not {request.op}: {error}"))

        self._in_thread(ask)

    def _in_thread(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._inbox.post(error)

        threading.Thread(target=guarded, daemon=True).start()

    def _follow(self) -> None:
        losses = 0
        while losses < _LOSSES_IN_A_ROW:
            if self._is_closed:
                return None
            began = time.monotonic()
            try:
                if self._read_frames():
                    return self._inbox.post(Stopped())
            except client.ConnectionLost:
                self._inbox.post(Lost())
                losses = 1 if time.monotonic() - began > _STEADY_SECONDS else losses + 1
                time.sleep(0.1 * losses)
        raise client.DaemonError(f"the daemon keeps ending; see {log_file(self._root)}")

    def _read_frames(self) -> bool:
        """True when the daemon was stopped on purpose; False when we want other frames."""
        baseline, filter = self._wanted
        request = Watch(session=self._session, baseline=baseline, filter=filter)
        with client.Connection(self._root, request.as_message()) as connection:
            self._connection = connection
            if (baseline, filter) != self._wanted or self._is_closed:
                return False
            try:
                for frame in connection.frames():
                    if frame.get("stopped"):
                        break
                    with self.paused:
                        self._inbox.post(NewFrame(frame))
            except client.ConnectionLost:
                if self._connection is connection:
                    raise
                return False
        return True
