"""Mutates a project at random, and after each step sets a warm checker against its cold command."""

import json
import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from lidar_engine.checking.quick_route import unconfirmed
from support.checking import warm
from support.mutation import Mutator


@dataclass(frozen=True)
class Subject:
    """One checker on one project."""

    checker: str
    # The files that are mutated: path -> text.
    sources: Callable[[], dict]
    # Takes `Projects` and those files, and gives the project with its settings and tools.
    make: Callable
    # Takes the project, and gives a context with a function that runs the tool cold. That gives rows.
    cold: Callable[..., AbstractContextManager[Callable]]
    # A warm run as such rows.
    rows: Callable
    # The client's environment, if not the test's own.
    environ: Callable[[], dict] | None = None
    # For a tool whose wording depends on the order of its work: a row without that part.
    meaning: Callable | None = None


@dataclass
class Outcome:
    mutations: int = 0
    reworded: int = 0  # steps after which only the wording differed
    early: int = 0  # errors that a quick route told
    withdrawn: int = 0
    differences: list[str] = field(default_factory=list)
    answers: set[int] = field(default_factory=set)  # few would mean that the mutations did nothing


async def compare(projects, subject, seed, mutations, on_difference=lambda text: None):
    """After a difference the checker starts cold, so that each is counted once."""
    sources = subject.sources()
    project, outcome = subject.make(projects, sources), Outcome()
    mutator = Mutator(sources, random.Random(str(seed)))
    environ = {"environ": subject.environ()} if subject.environ else {}
    with subject.cold(project) as cold:
        async with warm(project, subject.checker, **environ) as checker:
            await checker.check()
            while outcome.mutations < mutations:
                if outcome.mutations % 3:
                    await checker.runner.use_pause()
                checker.early.clear()
                done, files = mutator.step()
                _write(project, files)
                outcome.mutations += 1
                ours, theirs = set(subject.rows(await checker.check())), set(cold())
                if checker.early:
                    outcome.early += len(checker.early[-1].diagnostics)
                    outcome.withdrawn += len(unconfirmed(checker.early[-1].diagnostics, checker.last))
                outcome.answers.add(hash(frozenset(theirs)))
                if ours != theirs and subject.meaning:
                    ours, theirs = (set(map(subject.meaning, rows)) for rows in (ours, theirs))
                    outcome.reworded += ours == theirs
                if ours != theirs:
                    found = {"warm only": sorted(ours - theirs)[:4], "cold only": sorted(theirs - ours)[:4]}
                    where = f"seed {seed}, step {outcome.mutations}, {done} (writes {list(files)})"
                    outcome.differences.append(f"{where}\n{json.dumps(found, indent=1)}")
                    on_difference(outcome.differences[-1])
                    await checker.check_cold()
    return outcome


async def assert_warm_equals_cold(projects, subject, mutations):
    outcome = await compare(projects, subject, 1, mutations)
    assert not outcome.differences, "\n".join(outcome.differences)
    assert len(outcome.answers) > mutations / 4, "the mutations hardly changed the errors"


def _write(project, files):
    project.write(files)
    for path in (path for path, text in files.items() if text is None):
        folder = (project.root / path).parent
        if not any(folder.iterdir()):
            folder.rmdir()
