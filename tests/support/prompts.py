"""The classifier's model-labelled prompts."""

from pathlib import Path


def labelled(part):
    """(prompt, label) pairs of `tests/classify/PART.txt`."""
    pairs, label = [], None
    for line in (
        (Path(__file__).parents[1] / "engine" / "classify" / f"{part}.txt").read_text("utf-8").splitlines()
    ):
        if line in ("[simple]", "[complex]"):
            label = line[1:-1]
        elif label:
            pairs.append((line.replace("\\n", "\n"), label))
    return pairs
