"""What a checker needs beyond reading the project. That decides where it runs, and with what rights."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from lidar_engine.core.loan import NO_LOAN, Loan

# Gives folders, which end in "/", and files, from the asking client's variables.
Stores = Callable[[Mapping[str, str]], Iterable[str]]


@dataclass(frozen=True, slots=True)
class Access:
    # It writes in the tree, so it runs in a mirror.
    writes: bool = False
    # It runs the project's build code, which may write in the tree. It moves to a mirror once that happens.
    builds: bool = False
    # Where it keeps the dependencies that it fetches, and whether it may always use the network for that.
    stores: Stores | None = None
    has_network: bool = False
    # For `sandbox = false`: the fingerprint of the config's table, which the user must have approved.
    # It then runs in the project itself, unconfined.
    exemption: str = ""
    # The main tree's packages that it uses. It then runs in a mirror, which has them in their usual places.
    loan: Loan = NO_LOAN
    # Checkers with the same name here take turns in one mirror, and share what is built there.
    mirror_group: str = ""


def home_of(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or os.path.expanduser("~")
