"""An edit to a leaf package of a generated workspace, beside the same edit with that package alone.

Alone, the package keeps the one that it depends on. Packages refer to each other's unbuilt output.
"""

import argparse
import statistics
import time

from benchmarks.timing import (
    checkers_megabytes,
    milliseconds,
    print_head,
    print_row,
    scratch_projects,
    start_session,
    timed,
)
from support.mcp_client import McpClient
from support.node_projects import workspace
from support.toolchains import TYPESCRIPT

FILES_PER_PACKAGE = 20


def sources(name, used):
    imports = "".join(f'import {{ total0 as {other} }} from "@app/{other}";\n' for other in used)
    calls = "".join(f" + {other}([])" for other in used)
    files = {
        f"packages/{name}/src/part{number}.ts": (
            f"{imports}export interface Row{number} {{ id: string; size: number }}\n"
            f"export function total{number}(rows: Row{number}[]): number {{\n  const start: number = 0;\n"
            f"  return rows.reduce((sum, row) => sum + row.size, start){calls};\n}}\n"
        )
        for number in range(FILES_PER_PACKAGE)
    }
    index = "".join(f'export * from "./part{number}.js";\n' for number in range(FILES_PER_PACKAGE))
    return files | {f"packages/{name}/src/index.ts": index}


def measure(version, count, edits):
    """Times of an edit and of an unchanged answer, and resident memory."""
    uses = {f"p{n}": [f"p{(n - 1) // 2}"] if n else [] for n in range(count - 1)} | {"leaf": ["p0"]}
    files = workspace(version, uses, references=True) | {"lidar-harness.toml": "wait = 600\n"}
    for name, used in uses.items():
        files |= sources(name, used)
    edited, unchanged = [], []
    with scratch_projects() as projects:
        project = projects.plain(files)
        with McpClient(project) as agent:
            start_session(agent)
            for number in range(edits):
                path = f"packages/leaf/src/part{number % FILES_PER_PACKAGE}.ts"
                time.sleep(0.2)
                with timed(edited):
                    project.edit(path, "= 0", '= "x"')
                    answer = agent.pgo()
                assert [error.split(":")[0] for error in answer["newErrors"]] == [path], answer
                project.write({path: files[path]})
                assert agent.pgo()["converged"]
                with timed(unchanged):
                    agent.pgo()
            return edited, unchanged, checkers_megabytes(project)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", nargs="+", choices=TYPESCRIPT, default=["ts5", "ts7"])
    parser.add_argument("--smoke", action="store_true", help="5 packages and 3 edits")
    arguments = parser.parse_args()
    packages, edits = (5, 3) if arguments.smoke else (30, 20)
    print_head(
        "Tool", "Packages", "Edit, median (ms)", "p95", "Against alone", "Nothing changed (ms)", "Resident MB"
    )
    for version in arguments.tool:
        alone = None
        for count in (2, packages):
            edited, unchanged, memory = measure(version, count, edits)
            alone = alone or statistics.median(edited)
            ratio = f"{statistics.median(edited) / alone:.2f}"
            print_row(
                version, count, *milliseconds(edited), ratio, milliseconds(unchanged)[0], f"{memory:.0f}"
            )


if __name__ == "__main__":
    main()
