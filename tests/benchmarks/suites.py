"""`harness_tests` on a green suite, beside the project's own command.

    python -m benchmarks.suites CLONE 'ITS OWN COMMAND' [--rounds 5]

It runs in the clone itself, with the packages that are installed there. A config file is there while it runs.
"""

import argparse
import os
import statistics
import subprocess
from pathlib import Path

from benchmarks.timing import print_head, print_row, scratch_projects, timed
from support.mcp_client import McpClient
from support.projects import Folder

CONFIG, NOTE = "lidar-harness.toml", "benchmark-note.md"


def by_hand(project, command):
    env = os.environ | {"CI": "true", "PATH": f"{project.root}/.venv/bin{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, shell=True, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def measure(project, command, rounds):
    """The first round only warms the caches of both sides."""
    own, ours = [], []
    with McpClient(project) as agent:
        agent.init()
        agent.pgo(waitSeconds=170)  # the first scan would compete with the tests
        for number in range(rounds + 1):
            with timed(own):
                by_hand(project, command)
            if number:
                project.write({NOTE: str(number)})  # or the answer would come from the cache
            with timed(ours):
                answer = agent.tests(waitSeconds=170)
            assert answer["ok"], answer
    return statistics.median(own[1:]), statistics.median(ours[1:]), answer["message"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("command")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    project = Folder(given.clone.resolve())
    assert not (project.root / CONFIG).exists(), f"the clone has a {CONFIG} of its own"
    with scratch_projects() as projects:
        projects.made.append(project)
        try:
            project.write({CONFIG: "ci_checks = false\n[tests]\nenabled = true\n", NOTE: ""}).cli("trust")
            own, ours, message = measure(project, given.command, given.rounds)
        finally:
            project.write({CONFIG: None, NOTE: None})
    print_head("Project", "Its command, s", "Ours, s", "Ratio", "Our answer")
    print_row(project.root.name, f"{own:.2f}", f"{ours:.2f}", f"{ours / own:.2f}", message)


if __name__ == "__main__":
    main()
