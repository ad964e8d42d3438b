"""`watch`: the live dashboard, or plain lines where there is no terminal to draw on."""

import argparse
from contextlib import closing

from lidar_engine.core.places import find_root
from lidar_watcher.cli.parser import add_folder_argument
from lidar_watcher.dashboard import plain, terminal
from lidar_watcher.dashboard.all_projects import AllProjects
from lidar_watcher.dashboard.events import ENDINGS, Inbox
from lidar_watcher.dashboard.feed import Feed
from lidar_watcher.dashboard.screen import Screen


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--plain", action="store_true", help="print plain lines, as in a pipe")
    parser.add_argument("--all", action="store_true", help="list all your projects and worktrees")


def run(arguments: argparse.Namespace) -> int:
    has_screen = not arguments.plain and terminal.is_ours()
    if arguments.all:
        return _watch_all(has_screen)
    root = find_root(arguments.folder)
    inbox = Inbox()
    feed = Feed(root, inbox)
    with inbox.receiving(*ENDINGS):
        feed.start()
        if has_screen:
            ending = Screen(root, inbox, feed).show()
            if ending == "stopped":
                print(f"lidar-harness: {plain.STOPPED}")
            if ending != "backgrounded":
                return 0
            feed.ask_for(baseline=False, filter="")
            feed.reconnect()
        return plain.follow(root, inbox)


def _watch_all(has_screen: bool) -> int:
    table = AllProjects()
    while has_screen and (chosen := table.choose()) != "backgrounded":
        if isinstance(chosen, str):
            return 0
        # Its own inbox, so that no frame of this project reaches the next.
        inbox = Inbox()
        with closing(Feed(chosen.root, inbox)) as feed, inbox.receiving(*ENDINGS):
            feed.start()
            ending = Screen(chosen.root, inbox, feed).show()
        if ending == "ended":
            return 0
        has_screen = ending != "backgrounded"
    table.print_changes()
    return 0
