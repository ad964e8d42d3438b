"""How often the matcher and three simpler methods call an old error new, or a new one old.

    python -m benchmarks.accuracy [--seed N] [--smoke] [--explain]

Each file starts with up to three identical wrong statements. An edit is one to three steps on one file, and
an error is old if its line had it before. An edit is left out if formatting changed its errors. Two cases
have no right answer and are not made: a twin directly beside its twin, and code both copied and renamed.
"Changed lines only" is told of every rename, and "counts" is credited with the right error when one rises.
"""

import argparse
import difflib
import posixpath
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks import corpora
from benchmarks.edits import BREAKING, COPYING, KEEPING, MOVED, RELOCATING, Editor, rename_files, text_of
from lidar_engine.core.model import Sighting
from lidar_engine.matching import match
from support.projects import Folder

FORMATTED_SHARE = 0.35
RENAMED_SHARE = 0.15
CRLF_SHARE = 0.1


@dataclass
class Trial:
    """One checker's errors before and after a round of edits, with the right answer."""

    old: list[Sighting]
    new: list[Sighting]
    truly_new: set[int]
    texts: dict[str, str]
    old_texts: dict[str, str]  # by the file's new name, as git would find it


def by_matcher(trial):
    paired = match(trial.old, trial.new, trial.texts)
    return set(range(len(trial.new))) - paired.keys()


def by_exact_position(trial):
    known = {sighting.diagnostic for sighting in trial.old}
    return {index for index, sighting in enumerate(trial.new) if sighting.diagnostic not in known}


def by_changed_lines(trial):
    kept = set()
    for path, text in trial.texts.items():
        diff = difflib.SequenceMatcher(None, trial.old_texts.get(path, "").split("\n"), text.split("\n"))
        kept |= {(path, start + n + 1) for _, start, size in diff.get_matching_blocks() for n in range(size)}
    return {i for i, s in enumerate(trial.new) if (s.diagnostic.file, s.diagnostic.line) not in kept}


def by_counts(trial):
    """A count can't say which error is the extra one, so it is credited with the best choice."""
    allowed = Counter((s.diagnostic.file, s.diagnostic.code) for s in trial.old)
    told = set()
    for index in sorted(range(len(trial.new)), key=trial.truly_new.__contains__):
        key = trial.new[index].diagnostic.file, trial.new[index].diagnostic.code
        allowed[key] -= 1
        if allowed[key] < 0:
            told.add(index)
    return told


METHODS = {
    "lidar-harness": by_matcher,
    "Exact positions": by_exact_position,
    "Changed lines only": by_changed_lines,
    "Counts per file and rule": by_counts,
}


def wording(diagnostic):
    """What the error says, less what the edits are known to change. It shares no code with the matcher."""
    message = re.sub(rf"; maybe \".*\?$|line \d+|(_part)?{MOVED}|Renamed|\s", "", diagnostic.message)
    return diagnostic.code, "".join(sorted(message))


def by_file(diagnostics):
    files = defaultdict(list)
    for found in sorted(set(diagnostics)):
        files[found.file].append(found)
    return files


class Bench:
    def __init__(self, corpus, folder, random):
        self.corpus, self.folder, self.random = corpus, folder, random
        self.base = {path: self._with_twins(path, text) for path, text in corpus.files.items()}
        self.standing = self._check(self.base)
        self.tally = Counter()

    def trials(self, rounds):
        """A round that the checker can't finish has no right answer, and another takes its place."""
        for _ in range(rounds * 3):
            try:
                yield from self.round()
            except corpora.StoppedEarly as cause:
                print(f"A round on {self.corpus.name} is drawn again. {cause}", file=sys.stderr)
            else:
                if not (rounds := rounds - 1):
                    return
        raise corpora.StoppedEarly("in most rounds")

    def round(self):
        """Edits every file, so that one run of the checker serves many edits."""
        files, families, edited = self._edit()
        stems = Counter(posixpath.basename(path) for path in self.base)
        alone = [path for path in self.base if stems[posixpath.basename(path)] == 1 and "__" not in path]
        alone = [path for path in alone if len(families[path]) == 1]  # else either part could be the original
        names, files = rename_files(files, self.random.sample(alone, int(len(alone) * RENAMED_SHARE)))
        families = {path: [names.get(p, p) for p in family] for path, family in families.items()}
        texts = {path: text_of(lines) for path, lines in files.items()}
        before_format = self._check(texts)

        formatted = {path for path in families if self.random.random() < FORMATTED_SHARE}
        self.corpus.reformat(
            self.folder, [p for path in sorted(formatted) for p in families[path]], self.random
        )
        texts = {path: (self.folder / path).read_text() for path in texts}
        after = self.corpus.check(self.folder)

        # A formatter keeps errors in order. Where it changed them (it can part a line from the comment
        # that silences it), the right answer is not known, and the edit is left out.
        earlier, later = ({name: by_file(run[name]) for name in run} for run in (before_format, after))
        usable = {
            path: family
            for path, family in families.items()
            if all(
                list(map(wording, earlier[c][p])) == list(map(wording, later[c][p]))
                for c in after
                for p in family
            )
        }
        changed = edited | formatted | names.keys()
        self.tally.update(
            edits=len(changed & usable.keys()),
            formatted=len(formatted & usable.keys()),
            renamed=len(names.keys() & usable.keys()),
            left_out=len(families) - len(usable),
        )
        paths = [path for family in usable.values() for path in family]
        for checker, standing in self.standing.items():
            old = [Sighting(d, self.base[d.file]) for d in sorted(set(standing)) if d.file in usable]
            stood = Counter(((s.diagnostic.file, s.diagnostic.line), wording(s.diagnostic)) for s in old)
            new, truly_new = [], set()
            for path in paths:
                for traced, final in zip(earlier[checker][path], later[checker][path], strict=True):
                    identity = files[path][traced.line - 1].origin, wording(traced)
                    stood[identity] -= 1
                    if stood[identity] < 0:
                        truly_new.add(len(new))
                    new.append(Sighting(final, texts[path]))
            old_texts = {names.get(path, path): self.base[path] for path in usable}
            yield Trial(old, new, truly_new, {path: texts[path] for path in paths}, old_texts)

    def _edit(self):
        files, families, edited = {}, {}, set()
        for path, text in self.base.items():
            editor = Editor(self.corpus.syntax, path, text, self.random)
            steps = self.random.sample(BREAKING, self.random.randint(0, 1))
            copies = any(step in COPYING for step in steps)
            keeping = [step for step in KEEPING if not (copies and step in RELOCATING)]
            steps += self.random.sample(keeping, self.random.randint(1, 2))
            self.random.shuffle(steps)
            for step in steps:
                if getattr(editor, step)():
                    edited.add(path)
            files |= {path: editor.lines} | editor.extra
            families[path] = [path, *editor.extra]
        return files, families, edited

    def _with_twins(self, path, text):
        editor = Editor(self.corpus.syntax, path, text, self.random)
        for _ in range(3):
            editor.plant()
        return text_of(editor.lines)

    def _check(self, texts):
        shutil.rmtree(self.folder, ignore_errors=True)
        crlf = {path for path in texts if self.random.random() < CRLF_SHARE}
        Folder(self.folder).write(
            {p: text.replace("\n", "\r\n") if p in crlf else text for p, text in texts.items()}
        )
        return self.corpus.check(self.folder)


def measure(corpus, rounds, seed, explain=False):
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(corpus, Path(scratch).resolve() / "project", Random(f"{seed} {corpus.name}"))
        for trial in bench.trials(rounds):
            bench.tally.update(new=len(trial.truly_new), old=len(trial.new) - len(trial.truly_new))
            for name, method in METHODS.items():
                told = method(trial)
                bench.tally[name, "false"] += len(told - trial.truly_new)
                bench.tally[name, "missed"] += len(trial.truly_new - told)
                for index in sorted(told ^ trial.truly_new) if explain and method is by_matcher else ():
                    print("false new:" if index in told else "missed:", trial.new[index].diagnostic)
    return bench.tally


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=14)
    parser.add_argument("--smoke", action="store_true", help="one round on one library of each language")
    parser.add_argument("--explain", action="store_true", help="list the matcher's mistakes")
    options = parser.parse_args()
    if options.smoke:
        plan = [(corpora.typescript("rxjs"), 1), (corpora.python(["requests"]), 1)]
    else:
        plan = [(corpora.typescript(name), 2) for name in ("rxjs", "zod")]
        plan.append((corpora.python(list(corpora.PYTHON_LIBRARIES)), 4))

    total = Counter()
    print("| Code | Edits | Formatted | Renamed | Left out | Old errors | New errors |\n|---|" + "--:|" * 6)
    for corpus, rounds in plan:
        tally = measure(corpus, rounds, options.seed, options.explain)
        counts = (tally[key] for key in ("edits", "formatted", "renamed", "left_out", "old", "new"))
        print(f"| {corpus.name} |", *(f"{count:,} |" for count in counts), flush=True)
        total += tally
    print("\n| Method | Old errors called new | New errors missed |\n|---|--:|--:|")
    for name in METHODS:
        false, missed = total[name, "false"], total[name, "missed"]
        print(
            f"| {name} | {false:,} ({false / total['old']:.3%}) | {missed:,} ({missed / total['new']:.3%}) |"
        )


if __name__ == "__main__":
    main()
