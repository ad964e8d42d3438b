"""`tests`: every failing test, or those that a branch broke, once."""

import argparse
import os
from pathlib import Path

from lidar_engine.config import Config, load_config
from lidar_engine.core.model import SavedTree
from lidar_engine.core.places import find_root
from lidar_engine.core.text import for_log, one_line
from lidar_engine.git.merge_base import merge_base
from lidar_engine.suites.start import StartingTree
from lidar_engine.suites.tester import Tester, caches_of
from lidar_engine.suites.verdict import TestsVerdict, entry
from lidar_watcher.cli import formats
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument, complain
from lidar_watcher.embedded.oneshot import run_until_told_to_end


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument(
        "--since", metavar="REF", help="report only failures that the merge base with REF did not have"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")


def run(arguments: argparse.Namespace) -> int:
    root = Path(find_root(arguments.folder))
    config = load_config(root)
    verdict = run_until_told_to_end(lambda: _judge(root, config, arguments.since))
    if arguments.format == "json":
        print(formats.as_json(verdict.as_answer(None)), flush=True)
    elif verdict.suites:
        print(
            *map(for_log, map(entry, verdict.new)),
            "Could not tell." if verdict.why_void else verdict.summary(),
            sep="\n",
            flush=True,
        )
    for line in (*verdict.notes, *verdict.doubts):
        complain(one_line(line))
    return 1 if verdict.new else COULD_NOT_TELL if verdict.doubts else 0


async def _judge(root: Path, config: Config, since: str | None) -> TestsVerdict:
    start = None if since is None else StartingTree(since, SavedTree(await merge_base(str(root), since)))
    return await Tester(root, caches_of(root)).until_valid(config, dict(os.environ), start)
