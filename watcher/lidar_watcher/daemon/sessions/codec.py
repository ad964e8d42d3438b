"""A session as JSON, in store format 1. File texts are kept apart and named by their digests.

The keys and the order of values in each row are the format, so they stay when a field is renamed.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from lidar_engine.core import notices
from lidar_engine.core.model import Diagnostic, Mark, SavedTree, Silenced
from lidar_engine.delta.evidence import FileReport
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import Commands, News, Session
from lidar_engine.delta.tracks import EarlyError, FileErrors, Track, Tracked

# A part is stored on its own, so that an answer writes only what it changed.
# Its key is (checker, kind, path), and its value any frozen piece of a session.
PartKey = tuple[str, str, str]
# One turns a text into its digest, and the other a digest into its text.
NameText = Callable[[str], str]
FindText = Callable[[str], str]

# It stands between the fields of a mention.
_SEPARATOR = "\0"


def parts_of(session: Session, unless_in: Session | None = None) -> dict[PartKey, Any]:
    """Returns the session's parts, without the tracks and files that `unless_in` shares."""
    parts: dict[PartKey, Any] = {
        ("", "parked", ""): session.suspended,
        ("", "silenced", ""): session.silenced,
        ("", "start", ""): session.start,
        ("", "early", ""): session.early,
        ("", "withdrawn", ""): session.withdrawn,
    }
    for name, track in session.tracks.items():
        shared: Mapping[str, FileErrors] = {}
        if unless_in is not None and name in unless_in.tracks:
            if unless_in.tracks[name] is track:
                continue
            shared = unless_in.tracks[name].files
        parts[name, "blind", ""] = track.uncovered
        parts[name, "settings", ""] = track.settings
        for path, in_file in track.files.items():
            if shared.get(path) is not in_file:
                parts[name, "errors", path] = in_file
    return parts


def encode_head(session: Session) -> dict[str, Any]:
    """Encodes all of a session that is no part."""
    tracks = {}
    for name, track in session.tracks.items():
        mark = _encode_mark(track.mark)
        tracks[name] = [track.tool, track.has_baseline, track.seen_at, mark, track.sources, track.environment]
    news = session.news
    return {
        "began": session.began,
        "began_mark": _encode_mark(session.began_mark),
        "mark": _encode_mark(session.mark),
        "implicit": session.implicit,
        "counted": session.baseline_counted,
        "listed": session.baseline_listed,
        "commands": session.commands,
        "earlier_commands": session.earlier_commands,
        "tracks": tracks,
        "news": [news.fixed, news.silenced, news.moved_away, news.changed, []],
        "notices": list(map(_encode_notice, news.notices)),
        "first_commit": session.first_commit,
        "rounds": session.rounds,
        "next_id": session.next_id,
        "turn": _encode_turn(session.turn),
    }


def encode_part(kind: str, value: Any, name_text: NameText) -> Any:
    match kind:
        case "start":
            return value and [value.commit, value.files]
        case "silenced":
            return list(map(_encode_silenced, value))
        case "blind" | "settings":
            return _convert_texts(value, name_text)
        case "early":
            return [[early.sources, _encode_error(early.error, name_text)] for early in value]
        case "errors":
            value = value.errors
    return [_encode_error(error, name_text) for error in value]


def decode(head: dict[str, Any], parts: dict[PartKey, Any], find_text: FindText) -> Session:
    start = None
    if stored_start := parts.get(("", "start", "")):
        start = SavedTree(*stored_start)
    early = []
    for sources, row in parts.get(("", "early", ""), ()):
        early.append(EarlyError(_decode_error(row, find_text), sources))
    return Session(
        began=head["began"],
        began_mark=Mark(*head["began_mark"]),
        mark=Mark(*head["mark"]),
        implicit=head["implicit"],
        baseline_counted=head["counted"],
        baseline_listed=head["listed"],
        commands=_decode_commands(head["commands"]),
        earlier_commands=tuple(map(_decode_commands, head["earlier_commands"])),
        tracks=_decode_tracks(head["tracks"], parts, find_text),
        suspended=_decode_errors(parts["", "parked", ""], find_text),
        silenced=tuple(map(_decode_silenced, parts["", "silenced", ""])),
        early=tuple(early),
        withdrawn=_decode_errors(parts.get(("", "withdrawn", ""), ()), find_text),
        news=_decode_news(head),
        first_commit=head.get("first_commit", head["began_mark"][0]),
        rounds=head["rounds"],
        next_id=head["next_id"],
        turn=_decode_turn(head["turn"]),
        start=start,
    )


def _decode_tracks(rows: dict[str, Any], parts: dict[PartKey, Any], find_text: FindText) -> dict[str, Track]:
    files: dict[str, dict[str, FileErrors]] = {name: {} for name in rows}
    for (name, kind, path), value in parts.items():
        if kind == "errors":
            files[name][path] = _file_errors(_decode_errors(value, find_text))
    tracks = {}
    for name, (tool, has_baseline, seen_at, mark, sources, environment) in rows.items():
        tracks[name] = Track(
            tool=tool,
            files=files[name],
            has_baseline=has_baseline,
            seen_at=seen_at,
            mark=Mark(*mark),
            sources=sources,
            environment=environment,
            settings=_convert_texts(parts[name, "settings", ""], find_text),
            uncovered=_convert_texts(parts[name, "blind", ""], find_text),
        )
    return tracks


def _file_errors(errors: tuple[Tracked, ...]) -> FileErrors:
    diagnostics = []
    for error in errors:
        if error.hidden:
            return FileErrors(errors, None)
        diagnostics.append(error.diagnostic)
    return FileErrors(errors, FileReport(errors[0].text, tuple(diagnostics)))


def _convert_texts(texts: Mapping[str, str | None], convert: Callable[[str], str]) -> dict[str, Any]:
    converted: dict[str, str | None] = dict.fromkeys(texts)
    for path, text in texts.items():
        if text is not None:
            converted[path] = convert(text)
    return converted


def _encode_mark(mark: Mark) -> list[Any]:
    return [mark.head, mark.reflog_length, mark.stash]


def _decode_commands(stored: list[str] | None) -> Commands:
    if stored is None:
        return None
    return tuple(stored)


def _decode_news(head: dict[str, Any]) -> News:
    # Releases up to 0.2.0 stored each notice as text, at the end of this row.
    fixed, silenced, moved_away, changed, texts = head["news"]
    untold = (*map(notices.Worded, texts), *map(_decode_notice, head.get("notices", ())))
    return News(fixed, silenced, moved_away, changed, untold)


def _encode_notice(notice: notices.Notice) -> list[Any]:
    return [type(notice).__name__, vars(notice)]


def _decode_notice(stored: list[Any]) -> notices.Notice:
    kind, fields = stored
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = tuple(value)
    notice: notices.Notice = getattr(notices, kind)(**fields)
    return notice


def _encode_diagnostic(found: Diagnostic) -> list[Any]:
    """The row has the fields of `Diagnostic` in their order. Rare fields are left off while all are unset."""
    row = [
        found.file,
        found.line,
        found.column,
        found.code,
        found.message,
        found.severity,
        found.is_first_stage,
    ]
    rare = [found.is_advice, found.is_promoted, found.is_fixable, found.related, found.allowance]
    if any(rare):
        row += [*rare, found.is_suppressed]
    return row


def _encode_silenced(silenced: Silenced) -> list[Any]:
    found = _encode_diagnostic(silenced.diagnostic)
    return [found, silenced.file, silenced.line, silenced.how, silenced.anchor]


def _decode_silenced(row: list[Any]) -> Silenced:
    found, *rest = row
    return Silenced(Diagnostic(*found), *rest)


def _encode_error(error: Tracked, name_text: NameText) -> list[Any]:
    row = [error.id, error.checker, _encode_diagnostic(error.diagnostic), name_text(error.text)]
    row += [error.standing, error.origin, sorted(error.told), error.cause, error.hidden]
    rare = [error.tolerated, error.diagnostic.output, error.diagnostic.remedy]
    if rare != [None, "", ""]:
        row += rare
    return row


def _decode_errors(rows: Iterable[list[Any]], find_text: FindText) -> tuple[Tracked, ...]:
    return tuple(_decode_error(row, find_text) for row in rows)


def _decode_error(row: list[Any], find_text: FindText) -> Tracked:
    number, checker, found, digest, standing, origin, told, cause, hidden, *rare = row
    diagnostic = Diagnostic(*found)
    if len(rare) > 1:
        diagnostic = replace(diagnostic, output=rare[1], remedy=rare[2])
    return Tracked(
        id=number,
        checker=checker,
        diagnostic=diagnostic,
        text=find_text(digest),
        standing=standing,
        origin=origin,
        told=frozenset(told),
        cause=tuple(map(tuple, cause)),
        hidden=hidden,
        tolerated=rare[0] if rare else None,
    )


def _encode_turn(turn: Turn) -> dict[str, Any]:
    return {
        "began": turn.began,
        "simple": turn.simple,
        "last_event": turn.last_event,
        "named": turn.named,
        "shell_started": turn.shell_started,
        "shell_calls": turn.shell_calls,
        "background": turn.background,
        "said": sorted(map(_SEPARATOR.join, turn.said_in_turn)),
        "refused": turn.refused,
        "reviewed": sorted(map(_SEPARATOR.join, turn.said_in_session)),
        "review_overdue": turn.is_review_overdue,
        "subagents": {name: _encode_turn(each) for name, each in turn.subagents.items()},
        "has_stopped": turn.has_stopped,
    }


def _decode_turn(stored: dict[str, Any]) -> Turn:
    return Turn(
        began=stored["began"],
        simple=stored["simple"],
        last_event=stored["last_event"],
        named=stored["named"],
        shell_started=stored["shell_started"],
        shell_calls=tuple(map(tuple, stored["shell_calls"])),
        said_in_turn=_decode_mentions(stored["said"], Topic.PROBLEM),
        refused=tuple(map(tuple, stored["refused"])),
        said_in_session=_decode_mentions(stored["reviewed"], Topic.REVIEW_FINDING),
        # Earlier releases did not write all of these.
        background=stored.get("background", 0),
        is_review_overdue=stored.get("review_overdue", False),
        subagents={name: _decode_turn(each) for name, each in stored.get("subagents", {}).items()},
        has_stopped=stored.get("has_stopped", False),
    )


def _decode_mentions(stored: list[str], usual_topic: Topic) -> frozenset[Mention]:
    """Releases up to 0.2.0 stored only a subject. If that was of another topic, it is said once more."""
    mentions = set()
    for text in stored:
        match text.split(_SEPARATOR):
            case [topic, subject, reader]:
                mentions.add(Mention(Topic(topic), subject, reader))
            case _:
                mentions.add(Mention(usual_topic, text))
    return frozenset(mentions)
