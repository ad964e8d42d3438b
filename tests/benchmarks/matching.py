"""What matching costs: the usual edit, and the shapes of work that could make it quadratic.

python -m benchmarks.matching [--smoke]
"""

import argparse
import statistics
import time

from lidar_engine.matching import match
from support.sightings import sightings


def function(name, call='take(input, «"x");'):
    body = f"  const size = measure(input);\n  {call}\n  return size;\n"
    return f"export function {name}(input: Input) {{\n{body}}}\n"


def module(stem, functions):
    return "".join(function(f"{stem}_{n}") for n in range(functions))


def project(files, folder="src"):
    return {f"{folder}/file{n}.ts": module(f"task{n}", 10) for n in range(files)}


def with_a_twin(text):
    """One more error in the middle, and all the others shifted."""
    middle = text.index("export", len(text) // 2)
    return f"// header\n{text[:middle]}{function('added')}{text[middle:]}"


def formatted(text):
    return (
        text.replace('(input, «"x");', "(\n    input,\n    «'x',\n  )").replace(";", "").replace("  ", "\t")
    )


def reversed_functions(text):
    return "".join(f"export{part}" for part in reversed(text.split("export")[1:]))


def cases(scale):
    """Name, the files before, the files after, and how many errors are new."""
    files, functions = 1000 // scale, 4000 // scale
    everything, long, edited = project(files), module("task", functions), "src/file0.ts"
    change = {edited: with_a_twin(everything[edited])}
    yield "One file edited; only it is passed, as the daemon does", {edited: everything[edited]}, change, 1
    yield "The same, with every other file passed too", everything, everything | change, 1
    yield f"An edit in a file of {5 * functions:,} lines", {"a.ts": long}, {"a.ts": with_a_twin(long)}, 1
    yield "That file reformatted", {"a.ts": long}, {"a.ts": formatted(long)}, 0
    yield "That file's functions reversed", {"a.ts": long}, {"a.ts": reversed_functions(long)}, 0
    short = module("task", functions // 8)
    yield "A file minified to one line", {"a.ts": short}, {"a.ts": short.replace("\n", "")}, 0
    same = "«BAD\n" * 5 * functions
    yield "Identical lines of plain text, one added", {"a.txt": same}, {"a.txt": f"top\n{same}«BAD\nend\n"}, 1
    yield (
        f"A formatter run on {files:,} files",
        everything,
        {p: formatted(t) for p, t in everything.items()},
        0,
    )
    moved = project(files, "lib")
    yield "Their folder renamed", everything, moved, 0
    yield "Renamed and reformatted", everything, {p: formatted(t) for p, t in moved.items()}, 0


def timed(before, after, expected):
    (old, _), (new, texts) = sightings(before), sightings(after)
    texts = {path: texts[path] for path in before if path in texts}
    times = []
    while len(times) < 15 and sum(times) < 1:
        start = time.process_time()
        pairs = match(old, new, texts)
        times.append(time.process_time() - start)
    assert len(new) - len(pairs) == expected, f"{len(new) - len(pairs)} new errors, not {expected}"
    return len(old), statistics.median(times)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--smoke", action="store_true", help="a tenth of the size")
    scale = 10 if parser.parse_args().smoke else 1
    print("| Change | Errors passed | CPU time | Against a quarter of the size |\n|---|--:|--:|--:|")
    for (name, *case), (_, *smaller) in zip(cases(scale), cases(4 * scale), strict=True):
        (errors, seconds), (_, less) = timed(*case), timed(*smaller)
        print(f"| {name} | {errors:,} | {seconds * 1000:,.1f} ms | {seconds / less:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
