"""How long a cached question takes while the daemon plans a large workspace for another client.

python -m benchmarks.planning [--smoke]
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.timing import milliseconds, print_head, print_row, scratch_projects, start_session, timed
from support.mcp_client import McpClient
from support.node_projects import workspace


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="20 packages")
    count = 20 if parser.parse_args().smoke else 300
    uses = {f"p{n}": ["p0"] if n else [] for n in range(count)}
    sources = {f"packages/{name}/src/index.ts": "export const one = 1;\n" for name in uses}
    quiet, busy, plans = [], [], []
    with scratch_projects() as projects, ThreadPoolExecutor(1) as pool:
        project = projects.plain(
            workspace("ts7", uses, references=False) | sources | {"lidar-harness.toml": "wait = 600\n"}
        )
        with McpClient(project) as agent:
            start_session(agent)
            for number in range(8):
                for _ in range(20):
                    with timed(quiet):
                        agent.pgo()
                # Another PATH needs a plan of its own, which comes to the same checkers.
                with (
                    McpClient(project, env={"PATH": f"{os.environ['PATH']}:/{number}"}) as other,
                    timed(plans),
                ):
                    planning = pool.submit(other.init)
                    while not planning.done():
                        time.sleep(0.02)
                        with timed(busy):
                            assert agent.pgo()["converged"]
    print_head("Packages", "Newcomer's init (ms)", "Question, quiet", "While planning", "p95", "Slowest")
    slowest = f"{max(busy) * 1000:.0f}"
    print_row(count, milliseconds(plans)[0], milliseconds(quiet)[0], *milliseconds(busy), slowest)


if __name__ == "__main__":
    main()
