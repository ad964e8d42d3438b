"""Tokens that a 20-round task adds to a model's context, against pasting tsc's whole output each round.

python -m benchmarks.tokens        (needs the `bench` extra, and fetches the tokenizer once)

Our side counts the tool definitions, the server's instructions, `harness_init` and 20 answers of
`harness_pgo`. The other side counts 21 outputs of `tsc --noEmit --pretty false`: one before the first edit,
as `harness_init` is, and one a round. The calls themselves are counted on neither side. Through hooks, our
side counts the definitions and instructions, and all that the hooks say from the start to the stop.
"""

import itertools
import json
import re
import subprocess

from tokenizers import Tokenizer

from benchmarks.timing import scratch_projects
from support.hook_calls import Hooks, context_of
from support.mcp_client import McpClient
from support.projects import tsconfig
from support.toolchains import corpus_sources

TOKENIZER = "openai-community/gpt2"
TARGETS = {7: 60, 50: 90, 500: 99}
HOOKS_TARGET = 80  # with 7 old errors
ROUNDS = 20
FAULTS = [
    'export const limit{n}: number = "{n}";',
    "export const label{n} = [{n}].toUpperCase();",
    "export const total{n} = Math.max({n}, missingValue{n});",
    "export const point{n}: {{ x: number; y: number }} = {{ x: {n} }};",
    "export function handle{n}(event) {{ return event; }}",
    "export const parsed{n} = parseInt({n});",
    "export const first{n} = new Map<string, string>().get('{n}').length;",
]


def project_with(projects, old_errors):
    """rxjs, with the faults appended to its files in turn."""
    files = corpus_sources("rxjs")
    hosts = [path for path in files if "/operators/" in path]
    for n, path in zip(range(old_errors), itertools.cycle(hosts)):
        files[path] += FAULTS[n % len(FAULTS)].format(n=n) + "\n"
    return projects.typescript(
        files
        | {
            "lidar-harness.toml": "hook_wait = 60",
            "tsconfig.json": tsconfig(lib=["es2022", "dom", "dom.iterable"]),
        }
    )


def edit(folder, number):
    """Every fourth round makes a mistake, and the next mends it."""
    lines = [f"export const step{n} = {n};" for n in range(number + 1)]
    mistake = [FAULTS[number % len(FAULTS)].format(n=number)] if number % 4 == 1 else []
    folder.write({"src/task.ts": "\n".join(lines + mistake)})
    return len(mistake)


def tsc_output(folder):
    cache = folder.root.with_suffix(".tsbuildinfo")
    flags = ["--noEmit", "--pretty", "false", "--incremental", "--tsBuildInfoFile", cache]
    return subprocess.run(
        ["node_modules/.bin/tsc", *flags], cwd=folder.root, capture_output=True, text=True
    ).stdout


def measure(folder, old_errors, count):
    pasted = [tsc_output(folder)]
    assert len(re.findall(r"error TS\d+", pasted[0])) == old_errors
    with McpClient(folder) as agent:
        tools = agent.result_of(agent.send("tools/list", {}))["tools"]
        definitions = count(json.dumps(tools, separators=(",", ":")))
        ours = [agent.hello["instructions"], agent.text("init", taskMessage="Add the task module")]
        hooks = Hooks(folder)
        hooked = [agent.hello["instructions"], hooks.start(), hooks.prompt("Add the task module")]
        for number in range(ROUNDS):
            mistakes = edit(folder, number)
            hooked.append(hooks.after("Write", file_path=str(folder.root / "src/task.ts")))
            assert hooked[-1].count("src/task.ts:") == mistakes
            ours.append(agent.text("pgo", waitSeconds=300))
            assert json.loads(ours[-1])["newErrorCount"] == mistakes
            pasted.append(tsc_output(folder))
        stop = hooks.stop()
        hooked.append(stop.get("reason", "") + context_of(stop))
    return (
        sum(map(count, pasted)),
        [definitions + sum(map(count, each)) for each in (ours, hooked)],
        definitions,
    )


def main():
    tokenizer = Tokenizer.from_pretrained(TOKENIZER).compile()
    print(
        "| Old errors | Pasted | Through MCP | Saved | Target | Through hooks | Saved |\n" + "|---" * 7 + "|"
    )
    with scratch_projects() as projects:
        for old_errors, target in TARGETS.items():
            folder = project_with(projects, old_errors)
            try:
                pasted, ours, definitions = measure(
                    folder, old_errors, lambda t: len(tokenizer.encode(t).ids)
                )
            finally:
                projects.stop_daemons()
            mcp, hooks = (f"{each:,} | {100 - 100 * each / pasted:.1f}%" for each in ours)
            print(f"| {old_errors} | {pasted:,} | {mcp} | {target}% | {hooks} |")
    print(f"\nThe aim through hooks is {HOOKS_TARGET}% with 7 old errors.")
    print(f"Tool definitions: {definitions} tokens (limit 900). Tokenizer: {TOKENIZER}.")


if __name__ == "__main__":
    main()
