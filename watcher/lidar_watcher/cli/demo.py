"""`demo`: the whole story in a temporary project, on the dashboard or as plain lines."""

import argparse
import signal
from concurrent.futures import Future
from functools import partial

from anyio.from_thread import start_blocking_portal

from lidar_engine.core.text import printable
from lidar_watcher.dashboard import terminal
from lidar_watcher.dashboard.events import ENDINGS, Inbox, Redraw, Stopped
from lidar_watcher.dashboard.feed import Feed
from lidar_watcher.dashboard.screen import Screen
from lidar_watcher.dashboard.view import FIXED_SECONDS
from lidar_watcher.demo import transcript
from lidar_watcher.demo.agent import Exchange, play
from lidar_watcher.demo.workspace import running_shop

# Long enough for one step's fixed errors to leave the screen before the next.
_READING_SECONDS = FIXED_SECONDS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plain", action="store_true", help="print plain lines, as in a pipe")


def run(arguments: argparse.Namespace) -> int:
    inbox, exchanges = Inbox(), list[Exchange]()
    on_screen = not arguments.plain and terminal.is_ours()

    def report(exchange: Exchange) -> None:
        exchanges.append(exchange)
        inbox.post(Redraw())

    with inbox.receiving(*ENDINGS), running_shop() as root, start_blocking_portal() as portal:
        story = portal.start_task_soon(play, root, _READING_SECONDS * on_screen, report)
        story.add_done_callback(lambda _: inbox.post(Stopped()))
        try:
            if on_screen and _show(root, inbox, exchanges) in ("quit", "ended"):
                return 0
            if ending := _print(inbox, exchanges, story):
                return 128 + ending
        finally:
            story.cancel()
        story.result()
    print(f"\n{transcript.closing(exchanges)}")
    return 0


def _show(root: str, inbox: Inbox, exchanges: list[Exchange]) -> str:
    feed = Feed(root, inbox)
    feed.start()
    return Screen(root, inbox, feed, partial(transcript.draw, exchanges)).show()


def _print(inbox: Inbox, exchanges: list[Exchange], story: Future[None]) -> signal.Signals | None:
    """Until the story ends, or a signal ends it. After the screen, this keeps the story in the scrollback."""
    print(transcript.OPENING, flush=True)
    printed = 0
    while True:
        is_done = story.done()
        for exchange in exchanges[printed:]:
            printed += 1
            print(*map(printable, transcript.plain_lines(printed, exchange)), sep="\n", flush=True)
        if is_done:
            return None
        for event in inbox.wait():
            if isinstance(event, signal.Signals) and event in ENDINGS:
                return event
