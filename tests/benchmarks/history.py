"""Replays a repository's commits as uncommitted edits, and lists where we and git's line diff disagree.

    python -m benchmarks.history CLONE REVISIONS [--last N] [--overlay FOLDER] [--scans FOLDER] [--list]

It runs the clone's own tools and configs, in a temporary copy, with the packages that it has installed.
Neither side is the right answer, so someone must read the list.
"""

import argparse
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import anyio

from lidar_engine.compare.comparison import introduced, paired
from lidar_engine.compare.scan import scan
from lidar_engine.config import load_config

_INSTALLED = ("node_modules", ".venv")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
KINDS = {
    "kept": "Told, though git finds it on an unchanged line",
    "replaced": "Told, while an error with its code went",
    "changed": "Not told, though git calls its line new",
    "reworded": "Not told, on an unchanged line, though its message is new",
}


class Replay:
    def __init__(self, clone, folder, overlay, scans):
        self.root, self._caches, self._overlay, self._scans = (
            folder / "tree",
            folder / "cache",
            overlay,
            scans,
        )
        subprocess.run(["git", "clone", "--quiet", "--shared", clone, self.root], check=True)
        for name in _INSTALLED:
            if (clone / name).exists():
                (self.root / name).symlink_to((clone / name).resolve())

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, check=True)
        return done.stdout.decode(errors="replace")

    def check_out(self, commit):
        self.git("checkout", "--quiet", "--force", commit)
        if self._overlay:
            shutil.copytree(self._overlay, self.root, dirs_exist_ok=True)

    def errors(self, commit):
        """By checker. One that failed or stopped early is left out, since it hides errors."""
        kept = self._scans / commit
        if not kept.exists():
            self.check_out(commit)
            results = anyio.run(scan, self.root, load_config(self.root), self._caches)
            for each in results:
                if each.run.outcome != "complete":
                    print(f"{commit[:8]}: {each.spec.name} is left out: {each.run.message}", file=sys.stderr)
            whole = {each.spec.name: each.sightings for each in results if each.run.outcome == "complete"}
            kept.write_bytes(pickle.dumps(whole))
        return pickle.loads(kept.read_bytes())


class GitDiff:
    def __init__(self, replay, parent, commit):
        self._origins, self._hunks = {}, {}
        for line in replay.git("diff", "-M", "--name-status", parent, commit).splitlines():
            status, *paths = line.split("\t")
            self._origins[paths[-1]] = None if status == "A" else paths[0]
            if status[0] in "MR":
                patch = replay.git("diff", "-U0", f"{parent}:{paths[0]}", f"{commit}:{paths[-1]}")
                self._hunks[paths[-1]] = [[int(n or 1) for n in hunk] for hunk in _HUNK.findall(patch)]
        self.changed = list(self._origins)

    def origin(self, found):
        """The file and line that an error's line came from, or None if git calls it new."""
        shift = 0
        for _, removed, start, added in self._hunks.get(found.file, ()):
            if start <= found.line < start + added:
                return None
            shift += removed - added if found.line >= start + max(added, 1) else 0
        path = self._origins.get(found.file, found.file)
        return path and (path, found.line + shift)


def disagreements(old, new, pairs, told, diff):
    """Each as its kind, the present error, and the old errors to read beside it."""
    stood = {}
    for each in old:
        found = each.diagnostic
        stood.setdefault(((found.file, found.line), found.code), []).append(each)
    paired = set(pairs.values())
    went = [each for index, each in enumerate(old) if index not in paired]
    for index, each in enumerate(new):
        found = each.diagnostic
        there = stood.get((diff.origin(found), found.code), [])
        if each in told:
            alike = [other for other in went if other.diagnostic.code == found.code]
            if there:
                yield "kept", each, there
            elif alike or index in pairs:
                alike.sort(
                    key=lambda o: (o.diagnostic.file != found.file, abs(o.diagnostic.line - found.line))
                )
                yield "replaced", each, [old[pairs[index]]] if index in pairs else alike
        elif index not in pairs:
            continue
        elif not there:
            yield "changed", each, [old[pairs[index]]]
        elif old[pairs[index]].diagnostic.message != found.message:
            yield "reworded", each, [old[pairs[index]]]


def shown(sighting):
    found = sighting.diagnostic
    source = "".join(sighting.text.split("\n")[found.line - 1 : found.line]).strip()
    return f"{found.file}:{found.line} {found.code} {' '.join(found.message.split())[:160]} | {source[:140]}"


def replay_commit(replay, commit, tally, listing):
    parent = replay.git("rev-parse", f"{commit}^").strip()
    before, after = replay.errors(parent), replay.errors(commit)
    diff = GitDiff(replay, parent, commit)
    replay.check_out(commit)
    for checker in before.keys() & after.keys():
        old, new = before[checker], after[checker]
        told = set(introduced(old, new, replay.root, diff.changed))
        pairs = paired(old, new, replay.root, diff.changed)
        tally.update(standing=len(new), told=len(told))
        for kind, each, others in disagreements(old, new, pairs, told, diff):
            tally[kind] += 1
            if listing:
                print(
                    f"{kind} {commit[:8]} {shown(each)}",
                    *(f"    was {shown(o)}" for o in others[:3]),
                    sep="\n",
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("revisions", help="as for git rev-list; merges are left out")
    parser.add_argument("--last", type=int, default=100, help="how many commits (default: 100)")
    parser.add_argument(
        "--overlay", type=Path, help="files to put over each commit, such as stricter configs"
    )
    parser.add_argument("--scans", type=Path, help="where the checkers' results are kept for the next run")
    parser.add_argument("--list", action="store_true", help="print each disagreement")
    given, tally = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        scans = given.scans or Path(folder, "scans")
        scans.mkdir(parents=True, exist_ok=True)
        replay = Replay(given.clone, Path(folder).resolve(), given.overlay, scans)
        wanted = ("--min-parents=1", "--max-parents=1", f"--max-count={given.last}", "--reverse")
        commits = replay.git("rev-list", *wanted, given.revisions).split()
        for commit in commits:
            replay_commit(replay, commit, tally, given.list)
    standing = tally["standing"] // max(len(commits), 1)
    print(
        f"\n{len(commits)} commits, with {standing:,} errors on average. {tally['told']:,} were told as new."
    )
    print(*(f"{tally[kind]:>6,}  {text}" for kind, text in KINDS.items()), sep="\n")


if __name__ == "__main__":
    main()
