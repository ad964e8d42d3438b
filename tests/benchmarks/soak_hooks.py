"""The soak through hooks as well as MCP, with a checker that is slower than a hook waits.

python -m benchmarks.soak_hooks [--edits 2000] [--seed 1] [--typescript ts5|ts7]

Each task begins on a cold daemon or in a new worktree, so its first edits come before the first scan ends.
Some edits break a caller in a file that stays as it is. Exits 1 on any wrong answer.
"""

import argparse
import copy
import hashlib
import random
import re
import sys
from collections import Counter

from benchmarks.soak import MARK, Auditor, Tree
from benchmarks.timing import scratch_projects
from support.asking import Asker
from support.hook_calls import Hooks
from support.marks import Marks
from support.mcp_client import McpClient
from support.projects import Folder

SETTINGS = "hook_wait = 0.05\nwait = 0.15\nreview_every = 0\n"
CHECKER_SECONDS = 0.15
EDITS_PER_TASK = 50
CAVEAT = re.compile("Still checking|failed")
FINE = {
    "hook: whole and right",
    "hook: said it was behind",
    "stop: refused for errors",
    "stop: refused to wait",
}
FINE |= {"stop: said what was unchecked", "stop: let go, all checked", "open errors: right", "MCP: right"}
FINE |= {"MCP: said it was unfinished", "callers broken", "worktrees", "cold starts"}


class TreeWithCallers(Tree):
    """Each export of `library.ts` has a caller of its own, whose error has the export's name."""

    def __init__(self, folder, rng):
        super().__init__(folder, rng)
        self.exports, self.broken, self.touched = set(), set(), []

    def faults(self):
        return super().faults() | self.broken

    def change(self, break_a_caller=False):
        """Returns the files that it wrote."""
        self.touched, dice = [], self.rng.random()
        if self.exports and (break_a_caller or dice < 0.06):
            self.broken.add(name := self.rng.choice(sorted(self.exports)))
            self.exports.remove(name)
            self.write_library()
        elif self.broken and dice < 0.12:
            self.broken.remove(name := self.rng.choice(sorted(self.broken)))
            self.write({f"src/callers/{name[5:]}.ts": None})
        elif not self.exports or dice < 0.18:
            self.serial += 1
            self.exports.add(name := f"fault{self.serial}x")
            self.write_library()
            self.write(
                {f"src/callers/{name[5:]}.ts": f'export {{ {export_name(name)} }} from "../library";\n'}
            )
        else:
            before = copy.deepcopy(self.files)
            super().change()
            self.touched = [
                path for path in {*before, *self.files} if before.get(path) != self.files.get(path)
            ]
        return self.touched

    def write_library(self):
        lines = (f"export const {export_name(name)} = 1;\n" for name in sorted(self.exports))
        self.write({"src/library.ts": "export {};\n" + "".join(lines)})

    def write(self, files):
        self.folder.write(files)
        self.touched += files

    def line_has(self, place, mark):
        path, line = place.split(":")[:2]
        if "/callers/" in path:
            return (self.folder.root / path).exists()
        return mark in "".join(self.files.get(path, [])[int(line) - 1 : int(line)])


def export_name(mark):
    """Unlike any other, or tsc would suggest that one and so change the message."""
    return f"{mark}_{hashlib.sha256(mark.encode()).hexdigest()[:24]}"


class HookAuditor:
    """One agent with hooks, and what it should be told."""

    def __init__(self, hooks, tree, baseline):
        self.hooks, self.tree, self.baseline, self.told = hooks, tree, baseline, set()

    def after(self, paths):
        calls = [
            {"tool_name": "Write", "tool_input": {"file_path": str(self.tree.folder.root / p)}} for p in paths
        ]
        said = self.hooks.send("PostToolBatch", tool_calls=calls or [{"tool_name": "Bash", "tool_input": {}}])
        text = said.get("hookSpecificOutput", {}).get("additionalContext", "")
        if fault := self.fault_in(text):
            return fault
        if CAVEAT.search(text):
            return "hook: said it was behind"
        return "untold without a caveat" if paths and self.untold() else "hook: whole and right"

    def stop(self):
        verdicts = []
        while True:
            output = self.hooks.stop(again=bool(verdicts))
            context = output.get("hookSpecificOutput", {}).get("additionalContext", "")
            text = "\n".join([output.get("reason", ""), context, output.get("systemMessage", "")])
            refused_for = text.partition("\nlidar-harness")[0] if "before you finish" in text else ""
            if fault := self.fault_in(text):
                return [*verdicts, fault]
            if not marks_in(refused_for).keys() <= self.tree.faults():
                return [*verdicts, "refused for a fixed error"]
            if output.get("decision") != "block":
                silent = "silent stop on unchecked work" if self.untold() else "stop: let go, all checked"
                return [*verdicts, "stop: said what was unchecked" if CAVEAT.search(text) else silent]
            verdicts.append("stop: refused for errors" if refused_for else "stop: refused to wait")

    def open_errors(self):
        asker = Asker(self.tree.folder)
        asker.session = self.hooks.fields["session_id"]
        page = asker.ask("list")
        while any(row["state"] != "ok" for row in page["checkers"]):
            page = asker.ask("list")
        found, wanted = marks_in("\n".join(page["errors"])).keys(), self.tree.faults() - self.baseline
        return "forgiven" if wanted - found else "old error open" if found - wanted else "open errors: right"

    def fault_in(self, text):
        told = marks_in(text)
        self.told |= told.keys()
        if told.keys() & self.baseline:
            return "old error told"
        if "last turn" not in text and not all(self.tree.line_has(at, mark) for mark, at in told.items()):
            return "told from a changed file"
        is_stale = "last turn" not in text and not told.keys() <= self.tree.faults()
        return "stale without a caveat" if is_stale and not CAVEAT.search(text) else ""

    def untold(self):
        return self.tree.faults() - self.baseline - self.told


def marks_in(text):
    """Each listed error's own mark, with its place."""
    entries = (re.search(rf"(src/\S+:\d+:\d+) .*?({MARK.pattern})", line) for line in text.split("\n"))
    return {entry[2]: entry[1] for entry in entries if entry}


def run_task(projects, main, number, edits, counts):
    rng, tree, in_worktree = main.rng, main, number % 3 == 2
    hooks = Hooks(main.folder, f"task{number}")
    if in_worktree:
        main.folder.commit()
        hooks.start()
        main.folder.git("worktree", "add", "--quiet", path := projects.base / f"worktree{number}")
        tree = copy.deepcopy(main)
        tree.folder = Folder(path).write({"node_modules": (main.folder.root / "node_modules").readlink()})
        projects.made.append(tree.folder)
    else:
        main.folder.cli("stop")
        hooks.start()
    counts["worktrees" if in_worktree else "cold starts"] += 1
    auditor = HookAuditor(hooks, tree, tree.faults())
    with McpClient(tree.folder) as mcp:
        reader = None
        for edit in range(edits):
            broken = len(tree.broken)
            verdicts = [auditor.after(tree.change(break_a_caller=edit == 0))]
            counts["callers broken"] += len(tree.broken) > broken
            if edit == 1:
                mcp.init()
                reader = Auditor(mcp, tree.faults())
            if rng.random() < 0.15:
                verdicts += auditor.stop()
                auditor.told |= marks_in(hooks.prompt()).keys()
            if reader and rng.random() < 0.15:
                verdicts.append(f"MCP: {reader.verdict(tree.faults())}")
            if edit == edits - 1 or rng.random() < 0.05:
                verdicts.append(auditor.open_errors())
            counts.update(verdicts)
            for verdict in set(verdicts) - FINE:
                print(f"task {number}, edit {edit}: {verdict}", file=sys.stderr)
    if in_worktree:
        tree.folder.cli("stop")
        main.serial = tree.serial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--typescript", choices=("ts5", "ts7"), default="ts5")
    options, counts = parser.parse_args(), Counter()
    with scratch_projects() as projects:
        marks = Marks(projects, {})
        script = marks.outside / "marks.py"
        script.write_text(
            script.read_text().replace("sys.stdout", f"time.sleep({CHECKER_SECONDS})\nsys.stdout")
        )
        files = {"lidar-harness.toml": SETTINGS + marks.config, "src/index.ts": ""}
        tree = TreeWithCallers(projects.typescript(files, options.typescript), random.Random(options.seed))
        for _ in range(40):
            tree.change()
        for number, done in enumerate(range(0, options.edits, EDITS_PER_TASK)):
            run_task(projects, tree, number, min(EDITS_PER_TASK, options.edits - done), counts)
    print(
        "| Outcome | Count |\n|---|---|",
        *(f"| {name} | {n} |" for name, n in sorted(counts.items())),
        sep="\n",
    )
    return int(not counts.keys() <= FINE)


if __name__ == "__main__":
    sys.exit(main())
