"""A session as JSON, in store format 1. File texts are kept apart and named by their digests."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lidar_engine.core import notices
from lidar_engine.core.model import Diagnostic, Mark, SavedTree, Silenced
from lidar_engine.delta.evidence import FileReport
from lidar_engine.delta.ownership import Turn
from lidar_engine.delta.session import Commands, EarlyError, News, Record, Session, Track, Tracked

# A part is stored on its own, so that an answer writes only what it changed.
# Its key is (checker, kind, path), and its value any frozen piece of a session.
PartKey = tuple[str, str, str]
NameText = Callable[[str], str]


def parts_of(session: Session, unless_in: Session | None = None) -> dict[PartKey, Any]:
    """Leaves out the tracks and records that `unless_in` shares."""
    parts: dict[PartKey, Any] = {("", "parked", ""): session.parked, ("", "silenced", ""): session.silenced}
    parts["", "start", ""] = session.start
    parts["", "early", ""] = session.early
    parts["", "withdrawn", ""] = session.withdrawn
    for name, track in session.tracks.items():
        other = unless_in.tracks.get(name) if unless_in else None
        if other is not track:
            parts[name, "blind", ""], parts[name, "settings", ""] = track.blind, track.settings
            shared = other.records if other else {}
            parts |= {(name, "errors", p): r for p, r in track.records.items() if shared.get(p) is not r}
    return parts


def encode_head(session: Session) -> dict[str, Any]:
    return {
        "began": session.began,
        "began_mark": _values(session.began_mark),
        "mark": _values(session.mark),
        "implicit": session.implicit,
        "counted": session.counted,
        "listed": session.listed,
        "commands": session.commands,
        "earlier_commands": session.earlier_commands,
        "tracks": {
            name: [
                track.tool,
                track.settled,
                track.seen_at,
                _values(track.mark),
                track.sources,
                track.environment,
            ]
            for name, track in session.tracks.items()
        },
        # Releases up to 0.2.0 kept the notices here, as text.
        "news": [*_values(session.news)[:-1], []],
        "notices": [[type(notice).__name__, vars(notice)] for notice in session.news.notices],
        "first_commit": session.first_commit,
        "rounds": session.rounds,
        "next_id": session.next_id,
        "turn": _encode_turn(session.turn),
    }


def _encode_turn(turn: Turn) -> dict[str, Any]:
    return {
        "began": turn.began,
        "simple": turn.simple,
        "last_event": turn.last_event,
        "named": turn.named,
        "shell_started": turn.shell_started,
        "shell_calls": turn.shell_calls,
        "background": turn.background,
        "said": sorted(turn.said),
        "refused": turn.refused,
        "reviewed": sorted(turn.reviewed),
        "subagents": {name: _encode_turn(each) for name, each in turn.subagents.items()},
        "has_stopped": turn.has_stopped,
    }


def encode_part(kind: str, value: Any, name_text: NameText) -> Any:
    if kind == "start":
        return value and [value.commit, value.files]
    if kind == "early":
        errors = encode_part("parked", [each.error for each in value], name_text)
        return [[each.sources, row] for each, row in zip(value, errors, strict=True)]
    if kind == "silenced":
        return [[_diagnostic(each.diagnostic), each.file, each.line, each.how, each.anchor] for each in value]
    if kind in ("blind", "settings"):
        return {path: None if text is None else name_text(text) for path, text in value.items()}
    return [
        [
            *(error.id, error.checker, _diagnostic(error.diagnostic), name_text(error.text)),
            *(error.standing, error.origin, sorted(error.told), error.cause, error.hidden),
            *_rare_fields(error),
        ]
        for error in (value.errors if kind == "errors" else value)
    ]


def _rare_fields(error: Tracked) -> list[Any]:
    """They end the row, where earlier releases pass over them."""
    fields = [error.tolerated, error.diagnostic.output, error.diagnostic.remedy]
    return [] if fields == [None, "", ""] else fields


def decode(head: dict[str, Any], parts: dict[PartKey, Any], text_of: NameText) -> Session:
    records: dict[str, dict[str, Record]] = {name: {} for name in head["tracks"]}
    for (name, kind, path), value in parts.items():
        if kind == "errors":
            records[name][path] = _record(_errors(value, text_of))

    def texts(name: str, kind: str) -> dict[str, Any]:
        return {path: digest and text_of(digest) for path, digest in parts[name, kind, ""].items()}

    tracks = {
        name: Track(
            *(tool, records[name], settled, seen_at, Mark(*mark), sources, environment),
            settings=texts(name, "settings"),
            blind=texts(name, "blind"),
        )
        for name, (tool, settled, seen_at, mark, sources, environment) in head["tracks"].items()
    }
    fixed, silenced, moved_away, changed, worded = head["news"]
    return Session(
        began=head["began"],
        began_mark=Mark(*head["began_mark"]),
        mark=Mark(*head["mark"]),
        implicit=head["implicit"],
        counted=head["counted"],
        listed=head["listed"],
        commands=_commands(head["commands"]),
        earlier_commands=tuple(map(_commands, head["earlier_commands"])),
        tracks=tracks,
        parked=_errors(parts["", "parked", ""], text_of),
        silenced=tuple(Silenced(Diagnostic(*found), *rest) for found, *rest in parts["", "silenced", ""]),
        early=tuple(
            EarlyError(_errors([row], text_of)[0], sources)
            for sources, row in parts.get(("", "early", ""), ())
        ),
        withdrawn=_errors(parts.get(("", "withdrawn", ""), []), text_of),
        news=News(
            fixed,
            silenced,
            moved_away,
            changed,
            (*map(notices.Worded, worded), *map(_notice, head.get("notices", ()))),
        ),
        first_commit=head.get("first_commit", head["began_mark"][0]),
        rounds=head["rounds"],
        next_id=head["next_id"],
        turn=_turn(head["turn"]),
        start=SavedTree(*start) if (start := parts.get(("", "start", ""))) else None,
    )


def _notice(stored: list[Any]) -> notices.Notice:
    kind, fields = stored
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    notice: notices.Notice = getattr(notices, kind)(**values)
    return notice


def _values(flat: Mark | News) -> list[Any]:
    """`astuple` without its deep copy, which each answer would wait for."""
    return [getattr(flat, name) for name in flat.__slots__]


def _diagnostic(found: Diagnostic) -> list[Any]:
    row = [found.file, found.line, found.column, found.code, found.message, found.severity, found.early]
    more = [found.is_advice, found.is_promoted, found.is_fixable, found.related, found.allowance]
    return [*row, *more, found.is_suppressed] if any(more) else row


def _errors(rows: list[Any], text_of: NameText) -> tuple[Tracked, ...]:
    return tuple(
        Tracked(
            *(
                number,
                checker,
                _with_rare_fields(Diagnostic(*found), more),
                text_of(digest),
                standing,
                origin,
            ),
            told=frozenset(told),
            cause=tuple((path, time) for path, time in cause),
            hidden=hidden,
            tolerated=next(iter(more), None),
        )
        for number, checker, found, digest, standing, origin, told, cause, hidden, *more in rows
    )


def _with_rare_fields(found: Diagnostic, fields: list[Any]) -> Diagnostic:
    return replace(found, output=fields[1], remedy=fields[2]) if len(fields) > 1 else found


def _record(errors: tuple[Tracked, ...]) -> Record:
    if any(error.hidden for error in errors):
        return Record(errors, None)
    return Record(errors, FileReport(errors[0].text, tuple(error.diagnostic for error in errors)))


def _commands(stored: list[str] | None) -> Commands:
    return None if stored is None else tuple(stored)


def _turn(stored: dict[str, Any]) -> Turn:
    return Turn(
        began=stored["began"],
        simple=stored["simple"],
        last_event=stored["last_event"],
        named=stored["named"],
        shell_started=stored["shell_started"],
        shell_calls=tuple((start, end) for start, end in stored["shell_calls"]),
        said=frozenset(stored["said"]),
        refused=tuple(map(tuple, stored["refused"])),
        reviewed=frozenset(stored["reviewed"]),
        # Release 0.1.0 wrote none of these.
        background=stored.get("background", 0),
        subagents={name: _turn(each) for name, each in stored.get("subagents", {}).items()},
        has_stopped=stored.get("has_stopped", False),
    )
