"""Keeps track of who has heard why a checker fails, so that later answers need only name the checker."""

from collections.abc import Iterable, Sequence

from lidar_engine.checking.trust import Condition
from lidar_engine.core.stamps import digest_of
from lidar_engine.delta.mentions import Mention, Topic
from lidar_engine.delta.ownership import Turn
from lidar_engine.report.sentences import MOST_EXPLAINED, in_state, names_of


def note_failures_told(turn: Turn, reader: str, named: Iterable[Condition]) -> tuple[Turn, set[str]]:
    """Notes the causes that an answer is about to give. Also returns the checkers that fail as before."""
    known = set()
    explained = []
    for condition in in_state(named, "failed"):
        # A message may hold a secret, so only its digest is stored.
        subject = f"{digest_of(ascii(condition.message).encode())} {condition.name}"
        mention = Mention(Topic.FAILURE_CAUSE, subject, reader)
        if mention in turn.said_in_session:
            known.add(condition.name)
        else:
            explained.append(mention)
    for mention in explained[:MOST_EXPLAINED]:
        outdated = [old for old in _causes_told(turn, reader) if _checker_of(old) == _checker_of(mention)]
        turn = turn.without_said(*outdated).with_said_in_session(mention)
    return turn, known


def without_past_failures(turn: Turn, conditions: Sequence[Condition]) -> Turn:
    """Once a checker has worked, its next failure is named and explained again."""
    past = []
    for mention in turn.said_in_turn | turn.said_in_session:
        if mention.topic in (Topic.FAILURE, Topic.FAILURE_CAUSE):
            working = names_of(in_state(conditions, "ok", "partial"))
            if _checker_of(mention) in working:
                past.append(mention)
    return turn.without_said(*past)


def mention_of(condition: Condition, reader: str) -> Mention:
    """Returns the record that a reader has heard, in this turn, of a checker that has not finished."""
    topic = Topic.FAILURE if condition.state == "failed" else Topic.TROUBLE
    return Mention(topic, f"{condition.state} {condition.name}", reader)


def without_causes_told(turn: Turn, reader: str) -> Turn:
    """Lets a reader whose context was compacted hear each cause again."""
    return turn.without_said(*_causes_told(turn, reader))


def _causes_told(turn: Turn, reader: str) -> list[Mention]:
    causes = []
    for mention in turn.said_in_session:
        if mention.topic == Topic.FAILURE_CAUSE and mention.reader == reader:
            causes.append(mention)
    return causes


def _checker_of(mention: Mention) -> str:
    return mention.subject.partition(" ")[2]
