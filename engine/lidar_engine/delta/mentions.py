"""Things that are said only once, in a turn or in a session."""

from enum import StrEnum
from typing import NamedTuple


class Topic(StrEnum):
    """Sessions store these values, so they must stay."""

    # Once a turn.
    FAILURE = "failure"  # of a checker
    TROUBLE = "trouble"  # any other state in which a checker has not finished
    PROBLEM = "problem"  # with the config or the store
    FLOOD_REFUSAL = "flood refusal"
    WAIT_REFUSAL = "wait refusal"

    # Once a session.
    INSTALL_REFUSAL = "install refusal"
    NO_CHECKER = "no checker"
    UNCHECKED_FILE = "unchecked file"
    REVIEW_FINDING = "review finding"
    NOTICE = "notice"
    CHECK_NOT_RUN = "check not run"

    # Once for as long as they hold.
    FAILURE_CAUSE = "failure cause"
    NOT_RUN_WARNING = "not run warning"
    FAILED_AT_START_WARNING = "failed at start warning"


class Mention(NamedTuple):
    topic: Topic
    # Which one of its topic it is: a path, a checker's name, a finding's key.
    subject: str = ""
    # Who was told, for a topic that each reader has to hear.
    reader: str = ""
