"""Runs `go test` with `-json`, reports its events, and prints the text. It runs in our own Python."""

import json
import os
import random
import subprocess
import sys

sys.path.insert(0, os.path.dirname(__file__))
from lidar_harness_events import Events


def main(words: list[str]) -> int:
    own = words[: words.index("-args")] if "-args" in words else words
    flags = {word.lstrip("-").partition("=")[0] for word in own if word.startswith("-")}
    if flags & {"c", "n", "list", "fuzz", "h", "help"}:
        os.execvp("go", ["go", *words])

    events = Events("go")
    seed = events.first_run.get("seed") or random.randrange(1, 2**31)
    events.send("order", seed=seed)
    with subprocess.Popen(["go", *_with_our_flags(words, seed)], stdout=subprocess.PIPE) as go:
        assert go.stdout is not None
        for line in go.stdout:
            event = json.loads(line) if line.startswith(b'{"') else None
            if event is not None:
                events.send("go", said=event)
            is_passed_on = event is None or "json" in flags
            sys.stdout.buffer.write(line if is_passed_on else _as_text(event))
            sys.stdout.buffer.flush()
    events.send("end", gap="" if go.returncode in (0, 1) else f"go ended with status {go.returncode}")
    return go.returncode if go.returncode >= 0 else 128 - go.returncode


def _with_our_flags(words: list[str], seed: int) -> list[str]:
    at = words.index("test") + 1
    if words[at : at + 1] == ["-C"]:
        at += 2  # it must come first
    # Go's cache does not see all that a test reads. A later `-count` wins over this one.
    ours = ["-json"] if "-count" in os.environ.get("GOFLAGS", "") else ["-json", "-count=1"]
    rest = []
    for word in words[at:]:
        if word == "-shuffle=on":
            rest.append(f"-shuffle={seed}")
        elif word == "on" and rest[-1:] == ["-shuffle"]:
            rest.append(str(seed))
        elif word != "-failfast":  # an old failure would keep other tests from running
            rest.append(word)
    return [*words[:at], *ours, *rest]


def _as_text(event: dict[str, str] | None) -> bytes:
    return (event or {}).get("Output", "").encode(errors="replace")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
