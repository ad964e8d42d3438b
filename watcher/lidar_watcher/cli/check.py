"""`check`: every error, or those that a branch introduced, once."""

import argparse
import os
from pathlib import Path

from lidar_engine.config import load_config
from lidar_engine.core.places import CHECKED_TREE, find_root
from lidar_engine.core.text import for_log, one_line, plural
from lidar_watcher.cli import formats
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument, complain
from lidar_watcher.embedded.checking import check_project
from lidar_watcher.embedded.verdict import Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument(
        "--since", metavar="REF", help="report only errors that the merge base with REF did not have"
    )
    parser.add_argument("--format", choices=formats.FORMATS, default="text", help="default: text")


def run(arguments: argparse.Namespace) -> int:
    root = find_root(arguments.folder)
    if os.environ.get(CHECKED_TREE) == root:
        complain("this tree is being checked already, by the run that started this command")
        return 0
    config = load_config(Path(root))
    verdict = check_project(root, config, complain, arguments.since)
    verdict.errors.sort(key=lambda row: (row["severity"], row["file"], row["line"], row["column"]))
    failing = verdict.fails(config.fail_on)
    doubts = verdict.all_doubts(failing)

    if output := _render(verdict, doubts, arguments, root):
        print(output, flush=True)
    for line in dict.fromkeys([*verdict.all_notes(failing), *doubts]):
        complain(one_line(line))
    return COULD_NOT_TELL if doubts else int(failing)


def _render(verdict: Verdict, doubts: list[str], arguments: argparse.Namespace, root: str) -> str:
    prefix = formats.repository_prefix(root)
    summary = _summary(verdict, bool(doubts), arguments.since)
    match arguments.format:
        case "json":
            return formats.as_json({"errors": verdict.errors, "checkers": verdict.checkers})
        case "sarif":
            return formats.sarif(verdict.errors, failures=doubts, prefix=prefix)
        case "github":
            return formats.github(verdict.errors, failures=doubts, prefix=prefix)
        case _:
            return for_log("\n".join([*map(formats.text_line, verdict.errors), summary]))


def _summary(verdict: Verdict, in_doubt: bool, since: str | None) -> str:
    warnings = sum(row["severity"] == "warning" for row in verdict.errors)
    errors = len(verdict.errors) - warnings
    new = "" if since is None else "new "
    counts = [plural(n, new + noun) for n, noun in ((errors, "error"), (warnings, "warning")) if n]
    if in_doubt and not counts:
        return "Could not tell."
    found = " and ".join(counts) or f"No {new}errors"
    if since is not None:
        found += f" since {since}" + (f", and {verdict.older} from before" if verdict.older else "")
    names = [row["name"] for row in verdict.checkers if row["state"] != "not run"]
    by = ", ".join(names) if len(names) <= 4 else plural(len(names), "checker")
    return one_line(f"{found} ({by}).{' There may be more.' if in_doubt else ''}")
