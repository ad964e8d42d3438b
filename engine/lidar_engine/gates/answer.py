"""The gates' results as the `harness_gates` tool gives them: short, and with no secret in them."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, plural, printable, strip_escapes
from lidar_engine.gates.builtin import nothing_configured, select_gates
from lidar_engine.gates.loading import load_gates
from lidar_engine.gates.model import GateEvent, GateResult
from lidar_engine.gates.output import shorten
from lidar_engine.gates.running import all_results

MAX_CHARACTERS = 4000
# Room that the list of passed gates may not take from the output of failed ones.
_KEPT_FOR_OUTPUT = 1500


async def gates_answer(
    root: Path, names: Sequence[str] | None, on_progress: Callable[[str], Awaitable[None]] | None = None
) -> dict[str, Any]:
    """Runs the gates and never rolls back. Raises UserError if there are none, or for a bad name."""
    gates = select_gates(root, load_gates(root), names)
    if not gates:
        raise UserError(nothing_configured(root))

    async def tell(event: GateEvent) -> None:
        if on_progress is not None:
            await on_progress(f"{one_line(event.name, 80)}: {event.status}")

    results = await all_results(gates, on_event=tell)
    return await anyio.to_thread.run_sync(_fit, results)


def _fit(results: Sequence[GateResult]) -> dict[str, Any]:
    ok = all(result.passed for result in results)
    entries = [asdict(result) | {"name": one_line(result.name, 80), "output": ""} for result in results]
    answer = {"ok": ok, "results": entries}
    shown, folded = list(results), []
    while _size(answer) > MAX_CHARACTERS - (100 if ok else _KEPT_FOR_OUTPUT):
        # Passed gates go first, from the end.
        index = max(range(len(shown)), key=lambda at: (shown[at].passed, at))
        folded.append(shown.pop(index))
        del entries[index]
        rest = {"name": plural(len(folded), "more gate"), "passed": all(each.passed for each in folded)}
        answer["results"] = [*entries, rest]
    # Masked before they are cut: half a secret would no longer be recognised.
    failed = [
        (entry, _plain(mask(strip_escapes(result.output))))
        for entry, result in zip(entries, shown, strict=True)
        if not result.passed
    ]
    limit = MAX_CHARACTERS
    while True:
        for entry, output in failed:
            entry["output"] = shorten(output, limit)
        if _size(answer) <= MAX_CHARACTERS:
            return answer
        limit = limit * 19 // 20


def _plain(output: str) -> str:
    return "\n".join(map(printable, output.strip().splitlines()))


def _size(answer: object) -> int:
    return len(json.dumps(answer, ensure_ascii=False, separators=(",", ":")))
