"""What to review, and the same as JSON for the child that does it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from lidar_engine.core.model import Diagnostic, Silenced
from lidar_engine.git.history import Mark


@dataclass(frozen=True, slots=True)
class ReviewRequest:
    since: Mark | None = None  # commits made here after this moment are reviewed too
    files: Sequence[str] | None = None  # only these files or folders
    scan_secrets: bool = True
    style: Sequence[Diagnostic] = ()  # lint findings to pass on
    silenced: Sequence[Silenced] = ()
    disabled: Sequence[str] = ()  # rule ids
    exclude: Sequence[str] = ()  # globs, as users write them
    edited: Collection[str] | None = None  # without git: the files to review; None is all
    gaps: Sequence[str] = ()  # sentences on what the caller could not supply
    # `style` holds every lint finding, old ones too: keep those on added lines.
    style_on_added_lines: bool = False


def to_message(request: ReviewRequest) -> dict[str, Any]:
    return asdict(replace(request, edited=None if request.edited is None else list(request.edited)))


def from_message(message: dict[str, Any]) -> ReviewRequest:
    values: dict[str, Any] = {
        "since": message["since"] and Mark(**message["since"]),
        "style": [Diagnostic(**found) for found in message["style"]],
        "silenced": [
            Silenced(**s | {"diagnostic": Diagnostic(**s["diagnostic"])}) for s in message["silenced"]
        ],
    }
    return ReviewRequest(**message | values)
