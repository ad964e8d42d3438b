"""`lidar-harness gates`: runs the project's quality gates, and never rolls back."""

import argparse
import asyncio
import json
import os
import signal
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import anyio

from lidar_engine.core.errors import UserError
from lidar_engine.core.places import find_root
from lidar_engine.core.text import for_log, plural, printable
from lidar_engine.gates.builtin import nothing_configured, select_gates
from lidar_engine.gates.loading import load_gates
from lidar_engine.gates.model import Gate, GateEvent, GateResult, is_dry_run
from lidar_engine.gates.running import all_results
from lidar_watcher.cli.parser import add_folder_argument


def configure(parser: argparse.ArgumentParser) -> None:
    add_gate_options(parser)
    parser.add_argument("--dry-run", action="store_true", help="check the configuration and start nothing")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.epilog = f"{parser.epilog}\n\nexit status: 0 all passed, 1 a gate failed, 2 bad config or no gate"


def add_gate_options(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME",
        help="run this gate, which may be a built-in one (format, lint, test); can be repeated",
    )
    parser.add_argument("--parallel", action="store_true", help="run gates side by side, and all to the end")


def run(arguments: argparse.Namespace) -> int:
    root = Path(find_root(arguments.folder))
    gates = select_gates(root, load_gates(root), arguments.only)
    if not gates:
        raise UserError(nothing_configured(root))
    if arguments.dry_run:
        os.environ["LIDAR_HARNESS_DRY_RUN"] = "1"
    as_text = arguments.format == "text"
    results = anyio.run(_run_until_stopped, gates, arguments.parallel, as_text)
    if as_text:
        print(for_log("\n".join([*describe_failures(results), _summary(results, len(gates))])))
    else:
        print(json.dumps([asdict(result) for result in results], indent=2))
    return 0 if all(result.passed for result in results) else 1


def describe_event(event: GateEvent) -> str:
    if is_dry_run():
        return printable(f"skip  {event.name} (dry run)")
    facts = [f"exit status {event.exit_code}"] if event.exit_code else []
    facts += [f"{event.attempts} runs"] if event.attempts > 1 else []
    label = "pass" if event.status == "pass" else "FAIL"
    return printable(f"{label}  {event.name}" + (f" ({', '.join(facts)})" if facts else ""))


def describe_failures(results: Sequence[GateResult]) -> list[str]:
    lines = []
    for result in results:
        if not result.passed and result.output.strip():
            lines += [f"--- {result.name} ---", *result.output.rstrip().expandtabs().splitlines()]
    return [printable(line) for line in lines]


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a closed terminal is no reason to stop.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop)


async def _run_until_stopped(gates: list[Gate], parallel: bool, as_text: bool) -> list[GateResult]:
    def show(event: GateEvent) -> None:
        print(describe_event(event), flush=True)

    with anyio.CancelScope() as scope:
        on_stop_signal(scope.cancel)
        return await all_results(gates, parallel=parallel, on_event=show if as_text else None)
    raise UserError("interrupted before the gates had finished")


def _summary(results: Sequence[GateResult], total: int) -> str:
    if is_dry_run():
        return f"Dry run: {plural(total, 'gate')} not started."
    failed = sum(not result.passed for result in results)
    counts = {"passed": len(results) - failed, "failed": failed, "not run": total - len(results)}
    return ", ".join(f"{count} {label}" for label, count in counts.items() if count) + "."
