"""This checkout beside another install, such as the last release. They take turns, so noise hits both alike.

python -m benchmarks.beside PATH/TO/OTHER/bin/lidar-harness [CASE...]
"""

import argparse
import json
import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import psutil

from benchmarks import scale, speed
from benchmarks.timing import milliseconds, print_head, print_row, scratch_projects, timed
from support.ci import running
from support.mcp_client import McpClient
from support.projects import HARNESS


class Side:
    def __init__(self, program, folder, stack):
        self.program, self.folder, self.times = program, folder, defaultdict(list)
        stack.callback(self.cli, "stop")
        self.agent = stack.enter_context(McpClient(folder, launcher=(program,)))
        assert self.agent.init()["ok"] and self.agent.pgo()["converged"]

    def cli(self, *words, event=None):
        stdin = json.dumps(event).encode()
        return subprocess.run(
            [self.program, *words], cwd=self.folder.root, input=stdin, capture_output=True
        ).stdout

    def unchanged(self, _):
        for _ in range(10):
            with timed(self.times["nothing changed"]):
                self.agent.pgo()

    def edit(self, number):
        time.sleep(0.12)
        with timed(self.times["save to answer"]):
            scale.edit_and_ask(self.folder, self.agent, number)

    def leaf(self, paths, mark, number):
        times = dict.fromkeys((speed.FIRST, speed.LATER), self.times["leaf edit"])
        speed.edit_leaves(
            self.folder, [paths[number % len(paths)]], lambda _: self.agent.text("pgo"), mark, times
        )

    def hook(self, _):
        call = {"tool_name": "Read", "tool_input": {}}
        event = {"session_id": "one", "cwd": str(self.folder.root), "hook_event_name": "PostToolBatch"}
        with timed(self.times["cached hook"]):
            assert not self.cli("hook", "claude", event=event | {"tool_calls": [call]})

    def hook_after_edit(self, number):
        hooks = {"session_id": "two", "cwd": str(self.folder.root)}
        if number == 0:
            for name in ("SessionStart", "Stop"):
                self.cli("hook", "claude", event=hooks | {"hook_event_name": name})
        path = speed.leaves("zod", 10)[0]
        call = {"tool_name": "Write", "tool_input": {"file_path": str(self.folder.root / path)}}
        event = hooks | {"hook_event_name": "PostToolBatch", "tool_calls": [call]}
        text = f'{self.folder.read(path)}const added{number}: number = "";\n'
        time.sleep(0.3)
        with timed(self.times["hook after an edit"]):
            self.folder.write({path: text})
            assert b"1 new error" in self.cli("hook", "claude", event=event)

    def megabytes(self):
        return scale.megabytes(psutil.Process(json.loads(self.cli("status", "--format", "json"))["pid"]))


def generated(files, errors):
    steps = [(60, Side.unchanged), (60, Side.edit), (60 * (not errors), Side.hook)]
    return lambda projects: scale.project_of(projects, files, errors)[0], steps


def zod(tool):
    def leaf(side, number):
        side.leaf(speed.leaves("zod", 10), speed.mark_of(tool), number)

    return partial(speed.make_project, corpus="zod", tool=tool), [(30, Side.unchanged), (20, leaf)]


def zod_with_ci():
    def make(projects):
        project = speed.make_project(projects, "zod", "ts7")
        checks = running("npm run typecheck", "! grep -rn FIXME src/v4/mini", "test -f src/index.ts")
        return project.write(checks | {"lidar-harness.toml": "wait = 600\nreview_every = 0\n"})

    return make, [(30, Side.unchanged), (60, Side.hook), (40, Side.hook_after_edit)]


CASES = {
    "10000-files": generated(10_000, 0),
    "100000-files": generated(100_000, 0),
    "10000-errors": generated(2000, 10_000),
    **{f"zod-{tool}": zod(tool) for tool in ("ts5", "ts7", "eslint")},
    "zod-ci": zod_with_ci(),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    options = parser.parse_args()
    print_head("Project", "Case", "Other", "p95", "This", "p95", "Ratio")
    for name in options.cases or CASES:
        make, steps = CASES[name]
        with scratch_projects() as projects, ExitStack() as stack:
            other, this = sides = [Side(each, make(projects), stack) for each in (options.other, HARNESS)]
            for rounds, step in steps:
                for number in range(rounds):
                    for side in sides[:: 1 if number % 2 else -1]:
                        step(side, number)
            for case, theirs in other.times.items():
                ratio = statistics.median(this.times[case]) / statistics.median(theirs)
                print_row(name, case, *milliseconds(theirs), *milliseconds(this.times[case]), f"{ratio:.2f}")
            before, now = other.megabytes(), this.megabytes()
            print_row(name, "daemon, MB", f"{before:.0f}", "", f"{now:.0f}", "", f"{now / before:.2f}")


if __name__ == "__main__":
    main()
