"""Replays a repository's commits one file at a time, beside the tool's own ways to learn of an error.

    python -m benchmarks.replay CLONE TOOL [--edits 40] [--folder src] [--overlay FOLDER]

It works in temporary copies, with the packages that the clone has installed. `--overlay` holds files that
replace the clone's, such as a config. The edits are first made as they were committed, and every answer is
compared with the cold command's. Exits 1 if any differs. In new copies, they are then made with a mistake
planted in each. The tool's watch mode or server gets those mistakes last, alone.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from benchmarks.replay_tools import PLACE, PLANTED, TOOLS
from benchmarks.timing import PAUSE, print_head, print_row, scratch_projects, start_session, timed, until_idle
from support.checking import plan_of
from support.hook_calls import Hooks
from support.mcp_client import McpClient
from support.projects import Folder
from support.toolchains import sh

INSTALLED = ("node_modules", ".venv")
SETTINGS = "wait = 600\nhook_wait = 50\nreview_every = 0\nci_checks = false\nauto_reset_threshold = 1000\n"
TEST = re.compile(r"\.(?:test|spec)\.|__tests__/")
WITHDRAWN = re.compile(r"(\d+)[^.\d\n]{0,80}withdrawn")
OURS, HOOK = "ours, through MCP", "ours, through the hook"
WARM, COLD, RESIDENT = "warm command", "cold command", "watch mode or server"


def last_edits(clone, tool, folder, count):
    """The commit to start from, and each edit since as a path and its content. None stands for a deletion."""
    edits = []
    for commit in sh("git", "rev-list", "--first-parent", "HEAD", cwd=clone).split():
        if len(edits) >= count:
            return commit, edits[:count]
        names = sh(
            "git", "diff", "--name-only", "--no-renames", f"{commit}^", commit, "--", folder, cwd=clone
        )
        paths = [
            path for path in names.splitlines() if path.endswith(tool.suffixes) and not TEST.search(path)
        ]
        edits[:0] = [(path, content_at(clone, commit, path)) for path in paths]
    raise SystemExit("the history has too few edits")


def content_at(clone, commit, path):
    done = subprocess.run(["git", "show", f"{commit}:{path}"], cwd=clone, capture_output=True)
    return None if done.returncode else done.stdout


def copy_of(projects, options, start):
    folder = Folder(projects.base / f"copy{len(projects.made)}")
    projects.made.append(folder)
    folder.git("clone", "--quiet", "--shared", "--no-checkout", options.clone, ".")
    folder.git("checkout", "--quiet", start)
    folder.write({name: options.clone / name for name in INSTALLED if (options.clone / name).exists()})
    if options.overlay:
        shutil.copytree(options.overlay, folder.root, dirs_exist_ok=True)
    others = {spec.name.partition(":")[0].partition("#")[0] for spec in plan_of(folder).specs} - {
        options.tool
    }
    tables = [f'[checkers."{name}"]\nenabled = false\n' for name in others]
    tables.append(f'[checkers.{options.tool}]\ncommand = "{TOOLS[options.tool].plain}"\n')
    return folder.write({"lidar-harness.toml": SETTINGS + "".join(tables)})


def run_command(folder, tool, cache):
    line = tool.command.format(cache=cache)
    return subprocess.run(line, shell=True, cwd=folder.root, capture_output=True, text=True).stdout


def places_by_command(folder, tool, cache):
    return set(tool.places(run_command(folder, tool, cache)))


def places_by_us(agent):
    entries, offset = [], 0
    while offset is not None:
        page = agent.status(show="all", offset=offset)
        entries, offset = entries + page["errors"], page["nextOffset"]
    return set(PLACE.findall("\n".join(entries)))


class Replay:
    def __init__(self, options, projects, start):
        self.options, self.tool = options, TOOLS[options.tool]
        self.projects, self.start = projects, start
        self.real, self.planted = defaultdict(list), defaultdict(list)
        # The numbers of the edits in which the tool finds the mistake. It may not read every file.
        self.findable = set()
        self.differences = self.untold = self.told = self.withdrawn = 0

    @contextmanager
    def from_the_start(self):
        """Gives us and the warm command a copy each, which has been checked once."""
        self.ours, self.theirs = (copy_of(self.projects, self.options, self.start) for _ in range(2))
        self.cache = tempfile.mkdtemp(dir=self.projects.base)
        with McpClient(self.ours) as self.agent:
            start_session(self.agent)
            self.hooks = Hooks(self.ours).ready()
            run_command(self.theirs, self.tool, self.cache)
            yield
        self.projects.stop_daemons()

    def as_committed(self, path, content):
        time.sleep(PAUSE)
        with timed(self.real[OURS]):
            self.ours.write({path: content})
            answer = self.agent.pgo()
        until_idle(self.ours)
        self.theirs.write({path: content})
        with timed(self.real[WARM]):
            true = places_by_command(self.theirs, self.tool, self.cache)
        if not self.options.no_cold:
            with tempfile.TemporaryDirectory() as empty, timed(self.real[COLD]):
                true = places_by_command(self.theirs, self.tool, empty)
        if self.options.verbose:
            print_row(path, *(f"{samples[-1] * 1000:,.0f}" for samples in self.real.values()), len(true))
        # After a run that stopped early, we still list the errors that it hides.
        found = places_by_us(self.agent)
        if not (true <= found if "stopped early" in answer["message"] else true == found):
            self.differences += 1
            print(f"{path}: only ours {found - true}, only the command {true - found}", file=sys.stderr)

    def with_a_mistake(self, number, path, content):
        wrong = self.tool.plant(content)
        time.sleep(PAUSE)
        with timed(own := []):
            told = self.hooks.write(path, wrong)
        self.agent.pgo()
        until_idle(self.ours)
        later = self.hooks.prompt()
        self.told += len(PLACE.findall(told))
        if counts := WITHDRAWN.findall(later):
            self.withdrawn += sum(map(int, counts))
            print(f"{path}: {told}\n{later}", file=sys.stderr)
        self.theirs.write({path: wrong})
        with timed(rival := []):
            printed = run_command(self.theirs, self.tool, self.cache)
        if self.options.verbose:
            print_row(f"{path}, with a mistake", *(f"{seconds * 1000:,.0f}" for seconds in own + rival))
        if PLANTED in printed:
            self.findable.add(number)
            self.planted[HOOK] += own
            self.planted[WARM] += rival
            self.untold += not PLACE.search(told) or PLANTED not in told + later

    def untimed(self, path, content):
        self.ours.write({path: content})
        self.theirs.write({path: content})
        self.agent.pgo()
        self.hooks.prompt()
        run_command(self.theirs, self.tool, self.cache)

    def to_the_resident_rival(self, project, edits):
        """Its reports don't say which edit they cover, so only a mistake can be timed."""
        with self.tool.resident(project) as until_seen:
            for number, (path, content) in enumerate(edits):
                if number not in self.findable:
                    project.write({path: content})
                    continue
                time.sleep(PAUSE)
                with timed(self.planted[RESIDENT]):
                    project.write({path: self.tool.plant(content)})
                    until_seen(path, True)
                project.write({path: content})
                until_seen(path, False)


def report(replay):
    print_head("Edits", "Route", "Count", "Total, s", "Median, ms", "Slowest, ms")
    for kind, times in (("as committed", replay.real), ("with a mistake", replay.planted)):
        for route, samples in times.items():
            middle, slowest = (
                f"{seconds * 1000:,.0f}" for seconds in (statistics.median(samples), max(samples))
            )
            print_row(kind, route, len(samples), f"{sum(samples):.1f}", middle, slowest)
    ours, warm = replay.real[OURS], replay.real[WARM]
    slower = sum(own > 1.2 * theirs for own, theirs in zip(ours, warm, strict=True))
    print(
        f"{sum(warm) / sum(ours):.1f} times as fast as the warm command; over 20% slower on {slower} edits."
    )
    print(f"Answers unlike the command's: {replay.differences}. Mistakes not told: {replay.untold}.")
    print(f"Errors that hooks told: {replay.told}. Withdrawn: {replay.withdrawn}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=lambda path: Path(path).resolve())
    parser.add_argument("tool", choices=TOOLS)
    parser.add_argument("--edits", type=int, default=40)
    parser.add_argument("--folder", default=".")
    parser.add_argument("--overlay", type=Path)
    parser.add_argument("--no-cold", action="store_true", help="compare answers with the warm command's")
    parser.add_argument("--no-mistakes", action="store_true", help="only make the edits as committed")
    parser.add_argument("--no-resident", action="store_true", help="leave out the watch mode or server")
    parser.add_argument("--verbose", action="store_true", help="print each edit's times and errors")
    options = parser.parse_args()
    tool = TOOLS[options.tool]
    start, edits = last_edits(options.clone, tool, options.folder, options.edits)
    with scratch_projects() as projects:
        replay = Replay(options, projects, start)
        with replay.from_the_start():
            for path, content in edits:
                replay.as_committed(path, content)
        if not options.no_mistakes:
            with replay.from_the_start():
                for number, (path, content) in enumerate(edits):
                    if content is not None:
                        replay.with_a_mistake(number, path, content)
                    replay.untimed(path, content)
        if tool.resident and replay.findable and not options.no_resident:
            replay.to_the_resident_rival(copy_of(projects, options, start), edits)
    report(replay)
    return int(bool(replay.differences or replay.untold))


if __name__ == "__main__":
    sys.exit(main())
