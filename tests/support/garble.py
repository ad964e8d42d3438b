"""Cut and garbled copies of a tool's real output, to hold its parser to "never falsely clean"."""

import random
from dataclasses import replace

_NOISE = (b"\0", b"\xff\xfe", b"\n", b'"', b"{", b"]", b":", b"-1", b"null", b"9" * 5000, b"\x1b[31m", b"../")


def garbled(data, seed=0, count=200):
    """Seeded damaged copies of `data` (bytes): cut at either end, with holes, noise or shuffled lines."""
    chance = random.Random(seed)
    yield from (b"", b"\n", b"null", b"out of memory\n", data + data, data[:-2])
    for _ in range(count):
        start = chance.randrange(len(data) + 1)
        end = min(len(data), start + chance.choice((1, 1, 4, 40, 400)))
        lines = data.splitlines(keepends=True)
        yield chance.choice(
            (
                data[:start],
                data[start:],
                data[:start] + data[end:],
                data[:start] + chance.choice(_NOISE) + data[start:],
                data[:start] + chance.randbytes(end - start) + data[end:],
                b"".join(chance.sample(lines, len(lines))),
            )
        )


def garbled_results(done, seed=0, count=200):
    """Copies of a `process.Finished` with one stream damaged. The exit status is kept."""
    for stream in ("out", "err"):
        if data := getattr(done, stream):
            yield from (replace(done, **{stream: copy}) for copy in garbled(data, seed, count))


def assert_never_falsely_clean(read, done, seed=0, count=200):
    """`read` turns a `process.Finished` into a Run; `done` is a real run of the tool that found errors."""
    assert read(done).diagnostics, "the undamaged output must hold findings"
    for damaged in garbled_results(done, seed, count):
        run = read(damaged)
        assert run.diagnostics or run.outcome != "complete", f"read as clean: {damaged}"
        assert run.outcome == "complete" or run.message, f"no reason given: {damaged}"
        for found in run.diagnostics:
            assert all(isinstance(text, str) for text in (found.file, found.code, found.message)), damaged
            assert found.file and found.line >= 1 and found.column >= 1, damaged
            assert found.severity in ("error", "warning"), damaged
