"""The classifier's accuracy on its model-labelled prompts, and its time a message.

cd tests && python -m benchmarks.classifier [--misses]
"""

import statistics
import sys
import time

from lidar_engine.classify import classify
from support.prompts import labelled

AWKWARD = {
    "a 10 MB paste": "Explain this:\n" + "total += price(item)\n" * 500_000,
    "a fenced 19 kB paste": "Explain this:\n```\n" + "total += price(item)\n" * 900 + "```",
    "500 characters of thanks": "thanks " + "for a " * 80,
    "500 characters of questions": "what is the point of this one? " * 16,
    "432 characters of Chinese verbs": ("改" * 70 + "吗，") * 6,
}


def microseconds(message):
    """Processor time, the least of five calls."""
    times = []
    for _ in range(5):
        start = time.thread_time()
        classify(message)
        times.append(time.thread_time() - start)
    return min(times) * 1e6


def main():
    print("| Part | Label | Right | Share |\n|---|---|---|---|")
    misses = []
    for part in ("held_out", "tuning"):
        for label in ("complex", "simple"):
            prompts = [prompt for prompt, given in labelled(part) if given == label]
            wrong = [prompt for prompt in prompts if classify(prompt) != label]
            misses += [f"{part}, {label}: {prompt!r}" for prompt in wrong]
            right = len(prompts) - len(wrong)
            print(f"| {part} | {label} | {right} of {len(prompts)} | {right / len(prompts):.1%} |")
    times = [microseconds(prompt) for part in ("held_out", "tuning") for prompt, _ in labelled(part)]
    print("\n| Message | Time (µs) |\n|---|---|")
    print(
        f"| the median prompt | {statistics.median(times):.0f} |\n| the slowest prompt | {max(times):.0f} |"
    )
    for name, message in AWKWARD.items():
        print(f"| {name} | {microseconds(message):.0f} |")
    if "--misses" in sys.argv:
        print("", *misses, sep="\n")


if __name__ == "__main__":
    main()
