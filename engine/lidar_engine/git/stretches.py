"""The stretches of history that are this tree's own work."""

from dataclasses import dataclass

from lidar_engine.git.command import git
from lidar_engine.git.history import Mark, Step, mark, steps_between
from lidar_engine.git.merge_base import merge_base


@dataclass(frozen=True, slots=True)
class Stretch:
    """Unbroken work from one commit to another. A merge has several starts; "" is the empty tree."""

    starts: tuple[str, ...]
    end: str


async def own_stretches(root: str, since: Mark) -> list[Stretch]:
    """What was committed here after `since`, oldest first.

    The commits need not be in the present history: a rebase or an amend replaces them, but their
    lines can still be looked for.
    """
    now = await mark(root)
    steps = await steps_between(root, since, now)
    if not steps and now.head not in ("", since.head):
        steps = await _steps_without_reflog(root, since)
    stretches: list[Stretch] = []
    for step in steps:
        # Settling a conflict is work done here too, and the likeliest way to commit its markers.
        if not (step.made_here or step.action.startswith("rebase (continue)")):
            continue
        if step.action.startswith("commit (merge)"):
            parents = await git(root, "rev-parse", f"{step.after}^@")
            stretches.append(Stretch(tuple(parents.decode().split()), step.after))
        elif stretches and stretches[-1].end == step.before and len(stretches[-1].starts) == 1:
            stretches[-1] = Stretch(stretches[-1].starts, step.after)
        else:
            stretches.append(Stretch((step.before,), step.after))
    return stretches


async def _steps_without_reflog(root: str, since: Mark) -> list[Step]:
    """The next best sign that a commit was made here: no remote and no other branch has it."""
    branch = (await git(root, "branch", "--show-current")).decode(errors="replace").strip()
    elsewhere = ("--remotes", f"--exclude={branch}", "--branches", *filter(None, [since.head]))
    flags = ("--reverse", "--topo-order", "--no-merges", "--parents", "--ignore-missing")
    listed = await git(root, "rev-list", *flags, "HEAD", "--not", *elsewhere, "--")
    commits = (line.partition(" ") for line in listed.decode().splitlines())
    return [Step(parent, commit, "commit") for commit, _, parent in commits]


async def stretch_since(root: str, ref: str) -> Stretch:
    """From where HEAD parted from `ref`, so that what `ref` has gained since does not look removed."""
    return Stretch((await merge_base(root, ref),), (await mark(root)).head)
