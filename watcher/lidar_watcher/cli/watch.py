"""`watch`: the live dashboard, or plain lines where there is no terminal to draw on."""

import argparse

from lidar_engine.core.places import find_root
from lidar_watcher.cli.parser import add_folder_argument
from lidar_watcher.dashboard import plain, terminal
from lidar_watcher.dashboard.events import ENDINGS, Inbox
from lidar_watcher.dashboard.feed import Feed
from lidar_watcher.dashboard.screen import Screen


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--plain", action="store_true", help="print plain lines, as in a pipe")


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.folder)
    inbox = Inbox()
    feed = Feed(root, inbox)
    with inbox.receiving(*ENDINGS):
        feed.start()
        if not arguments.plain and terminal.is_ours():
            ending = Screen(root, inbox, feed).show()
            if ending == "stopped":
                print(f"lidar-harness: {plain.STOPPED}")
            if ending != "backgrounded":
                return 0
            feed.ask_for(baseline=False, filter="")
            feed.reconnect()
        return plain.follow(root, inbox)
