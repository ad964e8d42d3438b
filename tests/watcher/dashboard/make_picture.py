"""Makes docs/dashboard.svg from a real run: `cd tests && python -m watcher.dashboard.make_picture`.

The daemon, tsc, the hooks and the dashboard are real. The agent's edits are scripted.
"""

import json
import os
import tempfile
from pathlib import Path

from support.picture import svg
from support.projects import HARNESS, Folder, Projects
from support.terminal import Terminal

PICTURE = Path(__file__).parents[3] / "docs" / "dashboard.svg"
USERS = {
    "cart": "export const subtotal: number = priceOf(item);",
    "invoice": "export const line = priceOf(item).toFixed(2);",
    "checkout": "export const due = Math.round(priceOf(item));",
    "refund": "export const credit: number = priceOf(item);",
    "report": "export const sales: number[] = [priceOf(item)];",
}
PRICE = """\
export interface Money { cents: number }
export const item = { cents: 1200 };
export const priceOf = (of: Money): number => of.cents;
"""
LEGACY = "".join(f"export function legacy{number}(input) {{ return input; }}\n" for number in range(23))


def make_shop(projects):
    head = 'import { item, priceOf } from "./price";\n\n'
    files = {f"src/{name}.ts": f"{head}{line}\n" for name, line in USERS.items()}
    made = projects.typescript(files | {"src/price.ts": PRICE, "src/legacy.ts": LEGACY})
    projects.made.append(Folder(made.root.rename(made.root.with_name("shop"))))
    return projects.made[-1]


def play(shop, terminal):
    def hook(event, **fields):
        fields |= {"session_id": "picture", "cwd": str(shop.root), "hook_event_name": event}
        shop.cli("hook", "claude", stdin=json.dumps(fields)).check_returncode()

    def edit(name, old, new, headline):
        path = shop.root / "src" / f"{name}.ts"
        shop.edit(path, old, new)
        terminal.expect(headline)
        hook("PostToolBatch", tool_calls=[{"tool_name": "Edit", "tool_input": {"file_path": str(path)}}])

    terminal.expect("converged")
    hook("SessionStart", source="startup")
    edit("report", "number[]", "string[]", "✗ 1 open")
    edit("report", "string[]", "number[]", "converged")
    edit("price", "number => of.cents", "Money => of", "✗ 5 open")
    edit("report", "(item)", "(item).cents", "✗ 4 open")
    terminal.until(lambda: "✓ fixed" not in terminal.text)
    shop.edit("src/refund.ts", "(item)", "(item).cents")
    terminal.expect("✗ 3 open", "✓ fixed")
    terminal.read(0.3)


def main():
    with tempfile.TemporaryDirectory() as base:
        os.environ["LIDAR_HARNESS_HOME"] = f"{base}/state"
        projects = Projects(base)
        try:
            shop = make_shop(projects)
            with Terminal([HARNESS, "watch"], shop.root, columns=124, rows=28) as terminal:
                play(shop, terminal)
                assert base not in terminal.text
                PICTURE.write_text(svg(terminal.screen), encoding="utf-8")
        finally:
            projects.stop_daemons()


if __name__ == "__main__":
    main()
