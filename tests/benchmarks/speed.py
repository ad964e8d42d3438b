"""Save-to-answer times through MCP on real TypeScript libraries, beside the tools' own ways.

A leaf edit plants an error in a function body, in one of the files that the fewest others import; its
first edit is timed apart from the next, which takes the error out. The signature edit adds a parameter
to a function that is called all over. Every answer is checked for the planted error.
"""

import argparse
import json
import re
import statistics
import time
from collections import Counter, defaultdict
from pathlib import PurePath

from benchmarks import rivals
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
from support.node_projects import TYPED_ESLINT
from support.projects import tsconfig
from support.toolchains import TYPESCRIPT, corpus_sources, node_modules

SIGNATURES = {
    "zod": ("src/v4/core/util.ts", "function joinValues<T extends Primitive[]>("),
    "rxjs": ("src/internal/util/lift.ts", "export function operate<T, R>("),
    "effect": ("src/Function.ts", "export const constant = <A>("),
}
EFFECT_NEEDS = ("fast-check@3.23.2", "@standard-schema/spec@1.0.0", "@types/node@22")
ESLINT_CONFIG = """\
import tseslint from "typescript-eslint";
export default [...tseslint.configs.recommended, { rules: { "no-debugger": "error" } }];
"""
BODY_START = re.compile(r"^export (?:default )?(?:function .*|const .*=>) \{\n", re.MULTILINE)
PLANTED = 'debugger; const planted: number = "planted" as `planted${number}`; void planted;\n'
FIRST, LATER, WIDE, EARLY = "leaf, first edit", "leaf, later edit", "signature", "signature, first errors"
BROKEN_CALL = re.compile(r"TS2554|parameter of type .symbol.")


def make_project(projects, corpus, tool):
    options = {"lib": ["es2022", "dom", "dom.iterable"]}
    files = corpus_sources(corpus) | {"lidar-harness.toml": "wait = 600\n"}
    packages, script = [TYPESCRIPT.get(tool)], {"typecheck": "tsc --noEmit"}
    if tool == "eslint":
        packages, script = TYPED_ESLINT, {"lint": "eslint src"}
        files["eslint.config.js"] = ESLINT_CONFIG
    else:
        if corpus == "effect":
            options |= {"types": ["node"], "exactOptionalPropertyTypes": True}
            packages += EFFECT_NEEDS
        files["tsconfig.json"] = tsconfig(**options)
    manifest = json.dumps({"type": "module", "scripts": script})
    return projects.plain(files | {"package.json": manifest, "node_modules": node_modules(*packages)})


def leaves(corpus, count):
    sources = corpus_sources(corpus)
    imported = Counter(
        name for text in sources.values() for name in re.findall(r"/([\w-]+)(?:\.js)?['\"]", text)
    )
    editable = [path for path, text in sources.items() if BODY_START.search(text)]
    fewest = sorted(editable, key=lambda path: imported[PurePath(path).stem])[: count * 4]
    return fewest[::4]


def edit_leaves(project, paths, check, mark, times):
    """`check(expect)` gives the errors as text; `mark` is in it while the planted one stands."""
    for path in paths:
        original = project.read(path)
        for case, planted in ((FIRST, True), (LATER, False)):
            text = BODY_START.sub(lambda found: found[0] + PLANTED, original, 1) if planted else original
            time.sleep(PAUSE)
            with timed(times[case]):
                project.write({path: text})
                report = check(lambda report, planted=planted: (mark in report) == planted)
            assert (mark in report) == planted, (path, report[:1000])


def edit_signature(project, corpus, check, times, on_save=lambda: None):
    path, opening = SIGNATURES[corpus]
    original = project.read(path)
    time.sleep(PAUSE)
    with timed(times[WIDE]):
        project.edit(path, opening, f"{opening}planted: symbol, ")
        report = on_save() or ""
        report += check(BROKEN_CALL.search)
    assert BROKEN_CALL.search(report), report[:1000]
    project.write({path: original})
    check(lambda report: not BROKEN_CALL.search(report))


def measure_harness(project, corpus, tool, paths, rounds):
    times = defaultdict(list)
    with McpClient(project) as agent:
        start_session(agent)
        for _ in range(200):
            with timed(times["nothing changed"]):
                agent.pgo()

        def check(expect):
            return agent.text("pgo")

        def poll():
            with timed(times[EARLY]):
                while not (errors := agent.pgo(waitSeconds=0)["newErrors"]):
                    time.sleep(0.01)
            return str(errors)

        edit_leaves(project, paths, check, mark_of(tool), times)
        for _ in range(rounds * (tool != "eslint")):
            edit_signature(project, corpus, check, times, poll)
        memory = checkers_megabytes(project)
    project.cli("stop")
    return times, memory


def mark_of(tool):
    return "no-debugger" if tool == "eslint" else "`planted${number}`"


def measure(corpus, tool, arguments):
    with scratch_projects() as projects:
        project = make_project(projects, corpus, tool)
        paths = leaves(corpus, arguments.leaves)
        ours, memory = measure_harness(project, corpus, tool, paths, arguments.rounds)
        own = ("eslint", "src") if tool == "eslint" else ("tsc", "--noEmit")
        cold, cached, watched = [], defaultdict(list), defaultdict(list)
        with rivals.command(project, *own) as check:
            for _ in range(arguments.rounds):
                with timed(cold):
                    check()
        caching = (
            ("--cache", "--cache-location") if tool == "eslint" else ("--incremental", "--tsBuildInfoFile")
        )
        ways = [
            (rivals.command_with_cache(project, *own, *caching), cached),
            (rivals.tsc_watch(project), watched),
        ]
        for way, times in ways[: 0 if arguments.no_rivals else 1 if tool == "eslint" else 2]:
            with way as check:
                edit_leaves(project, paths[: arguments.rounds], check, mark_of(tool), times)
                if tool != "eslint":
                    edit_signature(project, corpus, check, times)
    for case, samples in ours.items():
        others = (milliseconds(times[case])[0] if case in times else "" for times in (cached, watched))
        ratio = statistics.median(cold) / statistics.median(samples)
        row = (*milliseconds(samples), milliseconds(cold)[0], f"{ratio:,.1f}", *others, f"{memory:.0f}")
        print_row(corpus, tool, case, *row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", choices=SIGNATURES, default=["zod"])
    parser.add_argument(
        "--tool", nargs="+", choices=[*TYPESCRIPT, "eslint"], default=["ts5", "ts7", "eslint"]
    )
    parser.add_argument("--leaves", type=int, default=10, help="files edited")
    parser.add_argument(
        "--rounds", type=int, default=2, help="cold runs, signature edits, and rivals' leaves"
    )
    parser.add_argument("--no-rivals", action="store_true", help="compare with the cold command alone")
    parser.add_argument("--smoke", action="store_true", help="rxjs on TypeScript 7, a few edits")
    arguments = parser.parse_args()
    if arguments.smoke:
        arguments = parser.parse_args(["--corpus", "rxjs", "--tool", "ts7", "--leaves", "2", "--rounds", "1"])
    print("Times are in ms.\n")
    figures = (
        "Median",
        "p95",
        "Cold",
        "Cold / median",
        "`--incremental`, `--cache`",
        "`--watch`",
        "Resident MB",
    )
    print_head("Corpus", "Tool", "Case", *figures)
    for corpus in arguments.corpus:
        for tool in arguments.tool:
            measure(corpus, tool, arguments)


if __name__ == "__main__":
    main()
