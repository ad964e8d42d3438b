"""`review`: the change from three sides, once, in this process."""

import argparse
import tempfile
from pathlib import Path

import anyio

from lidar_engine.config import Config, load_config
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.places import find_root
from lidar_engine.core.text import one_line
from lidar_engine.git.merge_base import range_since
from lidar_engine.review.catalogue import check_ids
from lidar_engine.review.findings import Finding, Review
from lidar_engine.review.request import ReviewRequest
from lidar_watcher import client
from lidar_watcher.cli import formats
from lidar_watcher.cli.parser import COULD_NOT_TELL, add_folder_argument, complain
from lidar_watcher.protocol.answers import ErrorRow

# The lint findings, and a sentence for each linter whose result can't be trusted.
_Lint = tuple[list[Diagnostic], list[str]]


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
    style, gaps = ([], []) if "lint" in config.review.disable else _from_daemon(root) or _here(root, config)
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


def _from_daemon(root: str) -> _Lint | None:
    try:
        answer = client.ask(root, "errors", start=False)
    except (client.NotRunning, client.SocketsRefused):
        return None
    linters = {row["name"]: row for row in answer["checkers"] if row["kind"] == "lint"}
    found = [
        Diagnostic(row["file"], row["line"], row["column"], row["code"], row["message"], row["severity"])
        for row in answer["errors"]
        if row["checker"] in linters
    ]
    return found, [_gap(name, row["message"]) for name, row in linters.items() if row["state"] != "ok"]


def _here(root: str, config: Config) -> _Lint:
    from lidar_engine.oneshot import Checked, scan

    async def lint(caches: Path) -> list[Checked]:
        return await scan(
            Path(root), config, caches, adapt=lambda spec: spec if spec.kind == "lint" else None
        )

    with tempfile.TemporaryDirectory(prefix="lidar-harness-") as caches:
        results = anyio.run(lint, Path(caches))
    found = [sighting.diagnostic for checked in results for sighting in checked.sightings]
    return found, [_gap(c.spec.name, c.run.message) for c in results if c.run.outcome != "complete"]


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
        return "\n".join([*lines, answer["formatted"]])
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
