"""Save-to-answer times through MCP for the Python checkers, beside each tool's own command.

Both sides get the same edits in turn, each in a copy of its own, and the command keeps its cache. An edit
adds a function with an error to one file. No text is used twice, and every answer is checked.
"""

import argparse
import itertools
import statistics
import subprocess
import time
from collections import defaultdict

from benchmarks.timing import (
    PAUSE,
    checkers_megabytes,
    milliseconds,
    print_head,
    print_row,
    scratch_projects,
    start_session,
    timed,
)
from support.mcp_client import McpClient
from support.python_projects import real_package, tools, with_tool

COMMANDS = {"mypy": "mypy .", "ty": "ty check", "pyright": "pyright", "ruff": "ruff check"}
PLANTED = "\n\ndef planted_{0}() -> int:\n    return str(unknown_{0})\n"
# A module that nothing imports, one of some size that few import, and one that nearly everything does.
EDITED = {
    "leaf": "rich/diagnose.py",
    "few importers": "rich/markdown.py",
    "widely imported": "rich/console.py",
}


def copies_of_rich(count):
    """That many files, in as many packages as it takes."""
    sources = real_package("rich")
    copies = ((f"copy{n}_{path}", text) for n in itertools.count() for path, text in sources.items())
    return dict(itertools.islice(itertools.chain(sources.items(), copies), count))


def measure(projects, tool, sources, edited, rounds, config=""):
    """Our times and the command's for each case, and the memory that stays in use."""
    settings = {"pyproject.toml": f"[tool.{tool}]\n{config}", "lidar-harness.toml": "wait = 600\n"}
    ours, theirs = (projects.plain(sources | settings | {".venv": tools(tool)}) for _ in range(2))
    times, numbers = defaultdict(list), itertools.count()

    def command():
        argv = COMMANDS[tool].split()
        return subprocess.run(argv, cwd=theirs.root, env=with_tool(tool), capture_output=True, text=True)

    def both(case, path):
        number = next(numbers)
        edit = {path: sources[path] + PLANTED.format(number)}
        time.sleep(PAUSE)
        with timed(times["ours", case]):
            ours.write(edit)
            answer = agent.pgo()
        assert f"unknown_{number}" in str(answer["newErrors"]), answer
        time.sleep(PAUSE)
        with timed(times["command", case]):
            theirs.write(edit)
            done = command()
        assert f"unknown_{number}" in done.stdout, done

    with McpClient(ours) as agent:
        start_session(agent)
        command()
        for _ in range(rounds):
            for case, path in edited.items():
                both(case, path)
        return times, checkers_megabytes(ours)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help=f"of {', '.join(COMMANDS)}; all by default")
    parser.add_argument("--rounds", type=int, default=5, help="edits a case")
    arguments = parser.parse_args()
    print("Times are in ms.\n")
    print_head("Checker", "Files", "Edit", "Median", "p95", "Command", "Command / median", "Resident MB")
    for tool in arguments.tools or COMMANDS:
        runs = [(real_package("rich"), EDITED, "")]
        if tool == "ruff":
            # Its default rules find about 16 errors in each file, so the errors grow with the files.
            rules = {"leaf, no old errors": 'lint.select = ["F821"]', "leaf, 16 old errors a file": ""}
            runs = [
                (copies_of_rich(count), {case: EDITED["leaf"]}, config)
                for case, config in rules.items()
                for count in (100, 1000, 10_000)
            ]
        for sources, edited, config in runs:
            with scratch_projects() as projects:
                times, memory = measure(projects, tool, sources, edited, arguments.rounds, config)
            for case in edited:
                ours, theirs = times["ours", case], times["command", case]
                ratio = statistics.median(theirs) / statistics.median(ours)
                figures = (*milliseconds(ours), milliseconds(theirs)[0], f"{ratio:.1f}", f"{memory:.0f}")
                print_row(tool, f"{len(sources):,}", case, *figures)


if __name__ == "__main__":
    main()
