"""A hook whose answer is cached, against a bare `python -c pass`. The budget is twice that plus 30 ms.

python -m benchmarks.hook_speed [--smoke]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from support.hook_calls import Hooks
from support.projects import HARNESS, Projects


def installed_command(project, client, settings, home=None):
    """With `home`, of a user install."""
    user = {"HOME": str(home), "CLAUDE_CONFIG_DIR": ""} if home else {}
    assert project.cli("install", client, *["--user"] * bool(home), env=user).returncode == 0
    hooks = json.loads(((home or project.root) / settings).read_text())["hooks"]
    return ["/bin/sh", "-c", hooks["PostToolUse"][0]["hooks"][0]["command"]]


def milliseconds(project, command, event):
    began = time.perf_counter()
    done = subprocess.run(command, cwd=project.root, input=json.dumps(event).encode(), capture_output=True)
    elapsed = time.perf_counter() - began
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b""), done
    return elapsed * 1000


def measure(projects, files, rounds):
    sources = {f"src/part{n % 20}/file{n}.ts": f"export const value{n} = {n};\n" for n in range(files)}
    project = projects.typescript(sources | {"src/old.ts": 'export const old: number = "";\n'})
    claude = installed_command(project, "claude", ".claude/settings.local.json")
    codex = installed_command(project, "codex", ".codex/hooks.json")
    user = installed_command(project, "claude", ".claude/settings.json", project.root.with_name("home"))
    assert project.cli("trust").returncode == 0
    agent = Hooks(project).ready()
    assert "src/new.ts:1" in agent.write("src/new.ts", 'export const fresh: number = "";\n') + agent.refusal()

    def event(name, **fields):
        return agent.fields | {"hook_event_name": name} | fields

    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(project.root / "src/new.ts")}}
    hook = [HARNESS, "hook", "claude"]
    cases = {
        "`python -c pass`": ([sys.executable, "-c", "pass"], {}),
        "After an edit": (hook, event("PostToolBatch", tool_calls=[edit])),
        "Before a shell command": (hook, event("PreToolUse", tool_name="Bash")),
        "Prompt": (hook, event("UserPromptSubmit", prompt="Rename the helper.")),
        "Stop": (hook, event("Stop", stop_hook_active=False)),
        "After an edit, as installed for Claude Code": (claude, event("PostToolBatch", tool_calls=[edit])),
        "The same, with `--user`": (user, event("PostToolBatch", tool_calls=[edit])),
        "After an edit, as installed for Codex": (codex, event("PostToolUse", **edit)),
    }
    # Interleaved, so that a busy moment slows every case alike.
    # Each event is unlike the others, or it would pass for a second copy and not reach the daemon.
    samples = [
        [
            milliseconds(project, command, sent | {"tool_use_id": f"{name} {number}"})
            for name, (command, sent) in cases.items()
        ]
        for number in range(rounds)
    ]
    return dict(zip(cases, zip(*samples, strict=True), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="50 files and 5 rounds")
    files, rounds = (50, 5) if parser.parse_args().smoke else (1000, 60)
    with tempfile.TemporaryDirectory() as base:
        os.environ["LIDAR_HARNESS_HOME"] = f"{base}/state"
        projects = Projects(base)
        try:
            times = measure(projects, files, rounds)
        finally:
            projects.stop_daemons()
    budget = 2 * statistics.median(times["`python -c pass`"]) + 30
    print(f"{files:,} TypeScript files, {rounds} rounds. The budget is {budget:.0f} ms.\n")
    print("| Command | Median (ms) | 95th percentile (ms) | Median / budget |\n|---|---|---|---|")
    for name, samples in times.items():
        median, slow = statistics.median(samples), statistics.quantiles(samples, n=20, method="inclusive")[-1]
        print(f"| {name} | {median:.1f} | {slow:.1f} | {median / budget:.2f} |")


if __name__ == "__main__":
    main()
