"""`review`: the change from three sides, once, in this process."""

import argparse
from pathlib import Path

import anyio

from lidar_engine.config import Config, load_config
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.places import find_root
from lidar_engine.core.text import for_log, one_line
from lidar_engine.git.merge_base import range_since
from lidar_engine.review.catalogue import check_ids
from lidar_engine.review.findings import Finding, Review
from lidar_engine.review.request import ReviewRequest
from lidar_watcher.cli import formats
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument, complain
from lidar_watcher.embedded.checking import check_project
from lidar_watcher.protocol.answers import ErrorRow


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument(
        "--since", metavar="REF", help="also review the commits since the merge base with REF"
    )
    parser.add_argument("--format", choices=formats.FORMATS, default="text", help="default: text")


def run(arguments: argparse.Namespace) -> int:
    from lidar_engine.review.judge import judge  # not for --help

    root = find_root(arguments.folder)
    config = load_config(Path(root))
    check_ids(config.review.disable)
    committed = [] if arguments.since is None else [anyio.run(range_since, root, arguments.since)]
    style, gaps = ([], []) if "lint" in config.review.disable else _lint(root, config)
    request = ReviewRequest(
        style=style,
        style_on_added_lines=True,
        gaps=gaps,
        disabled=config.review.disable,
        exclude=config.exclude,
    )
    review = judge(root, request, committed)
    if output := _render(review, arguments.format, root):
        print(output, flush=True)
    return int(bool(review.findings)) if review.ok else COULD_NOT_TELL


def _lint(root: str, config: Config) -> tuple[list[Diagnostic], list[str]]:
    """The lint findings, and a sentence for each linter whose result can't be trusted."""
    verdict = check_project(root, config, complain, kind="lint")
    found = [
        Diagnostic(row["file"], row["line"], row["column"], row["code"], row["message"], row["severity"])
        for row in verdict.errors
    ]
    return found, [_gap(row["name"], row["message"]) for row in verdict.unfinished()]


def _gap(linter: str, why: str) -> str:
    return f"Style findings may be missing, as {linter} did not finish: {why}".removesuffix(": ")


def _render(review: Review, form: str, root: str) -> str:
    answer = review.as_answer(None)
    if form == "json":
        return formats.as_json(answer)
    rows = list(map(_row, review.findings))
    if form == "text":
        lines = (
            " ".join(filter(None, (formats.place(row), f"{row['checker']}:", row["message"]))) for row in rows
        )
        return for_log("\n".join([*lines, answer["formatted"]]))
    write = formats.sarif if form == "sarif" else formats.github
    if review.ok and review.skipped:
        complain(answer["formatted"])
    return write(
        rows, failures=[] if review.ok else [answer["formatted"]], prefix=formats.repository_prefix(root)
    )


def _row(finding: Finding) -> ErrorRow:
    return ErrorRow(
        file=finding.file or "",
        line=finding.line or 0,
        column=0,
        code=one_line(finding.rule),
        severity="warning" if finding.category == "style" or not finding.file else "error",
        message=finding.text,
        checker=finding.category,
    )
