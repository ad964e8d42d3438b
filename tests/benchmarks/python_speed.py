"""Save-to-answer times through MCP on a real Python package, beside the tools' own cold commands."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time

import psutil

from support.mcp_client import McpClient, daemon_pid
from support.projects import Projects
from support.python_projects import REAL_PACKAGES, real_package, tools

COLD = {
    "mypy": ["mypy", ".", "--cache-dir", os.devnull],
    "ruff": ["ruff", "check", "--no-cache"],
    "pyright": ["pyright"],
}
# A module that nothing imports, and one that nearly everything does.
EDITED = {
    "rich": ("rich/diagnose.py", "rich/console.py"),
    "packaging": ("packaging/metadata.py", "packaging/version.py"),
}


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def megabytes(pid):
    daemon = psutil.Process(pid)
    return sum(process.memory_info().rss for process in (daemon, *daemon.children(recursive=True))) / 2**20


def measure(projects, package, names, rounds):
    """The cold times, our times for each case, and the memory that stays in use."""
    sources, environment = real_package(package), tools(names[0])
    settings = "".join(f"[tool.{name}]\n" for name in names)
    project = projects.plain(sources | {"pyproject.toml": settings, ".venv": environment})
    environ = os.environ | {"PATH": f"{environment}/bin{os.pathsep}{os.environ['PATH']}"}

    def run_cold():
        for name in names:
            done = subprocess.run(COLD[name], cwd=project.root, env=environ, capture_output=True)
            assert done.returncode in (0, 1), done

    with McpClient(project) as agent:
        assert agent.init()["ok"]
        while "still" in (answer := agent.pgo(waitSeconds=50))["message"]:
            pass
        assert answer["converged"], answer

        def plant(path, number):
            project.write({path: f'{sources[path]}\n\ndef planted_{number}() -> int:\n    return "x"\n'})
            errors = agent.pgo(waitSeconds=50)["newErrors"]
            assert any(error.startswith(f"{path}:") for error in errors), errors

        def edit_times(path):
            for number in range(rounds):
                yield seconds(plant, path, number)
                project.write({path: sources[path]})
                assert agent.pgo(waitSeconds=50)["converged"]

        leaf, hub = EDITED[package]
        cases = {
            "nothing changed": [seconds(agent.pgo) for _ in range(rounds * 20)],
            "edit in a leaf module": list(edit_times(leaf)),
            "edit in a widely imported module": list(edit_times(hub)),
        }
        memory = megabytes(daemon_pid(project))
    return [seconds(run_cold) for _ in range(min(rounds, 3))], cases, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="a small package and 2 rounds")
    package, rounds = ("packaging", 2) if parser.parse_args().smoke else ("rich", 5)
    lines = sum(text.count("\n") for text in real_package(package).values())
    print(f"{REAL_PACKAGES[package].replace('==', ' ')}, {lines:,} lines, {rounds} edits a case.\n")
    print("| Checkers | Case | Median (ms) | p95 (ms) | Cold (ms) | Cold / median | Memory (MB) |")
    print("|---|---|---|---|---|---|---|")
    for names in (("mypy", "ruff"), ("pyright",)):
        with tempfile.TemporaryDirectory() as base:
            os.environ["LIDAR_HARNESS_HOME"] = f"{base}/state"
            projects = Projects(base)
            try:
                cold_times, cases, memory = measure(projects, package, names, rounds)
            finally:
                projects.stop_daemons()
        cold = statistics.median(cold_times)
        for case, samples in cases.items():
            median, slow = (
                statistics.median(samples),
                statistics.quantiles(samples, n=20, method="inclusive")[-1],
            )
            times = " | ".join(f"{value * 1000:,.1f}" for value in (median, slow, cold))
            print(
                f"| {' and '.join(names)} | {case} | {times} | {cold / median:,.1f} | {memory:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
