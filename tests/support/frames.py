"""Frames as the daemon sends them, for the dashboard's views."""

NOW = 1_700_000_000.0


def error(number=1, **fields):
    return {
        "id": str(number),
        "file": f"src/module{number}.ts",
        "line": 12,
        "column": 9,
        "code": "TS2322",
        "severity": "error",
        "message": "Type 'string' is not assignable to type 'number'.",
        "checker": "tsc",
        "source": "  const total: number = price(item);",
        "cause": ["src/price.ts"],
        "hidden": False,
        "related": "",
        "fix": "",
        "agents": [],
    } | fields


def checker(name="tsc", **fields):
    usual = {"name": name, "kind": "types", "state": "ok", "message": "", "count": 7, "duration": 0.21}
    return usual | {"reason": "src/price.ts changed", "startedAt": None} | fields


def failure(number=1, **fields):
    usual = {"id": f"test {number}", "file": "test_cart.py", "column": 0, "code": f"test_total{number}"}
    return error(number, checker="tests", message="assert 3 == 4", source="", cause=[]) | usual | fields


def agent(label="claude-code", told="", **fields):
    last = (
        {"time": NOW, "occasion": "at the stop", "text": told, "isJson": told.startswith('{"')}
        if told
        else None
    )
    counts = {"open": 0, "failures": 0, "answers": 12, "cached": 9, "tokensSaved": 4200}
    return {"label": label, "told": last} | counts | fields


def frame(errors=(), **fields):
    return {
        "root": "/shop",
        "headline": "open" if errors else "converged",
        "checkers": [checker(), checker("eslint", count=0, duration=0.013)],
        "open": list(errors),
        "openCount": len(errors),
        "failures": [],
        "unchecked": [],
        "notRun": [],
        "baseline": [],
        "baselineCount": 7,
        "fixed": [],
        "history": [0, 2, 5, 3, 0, 1, len(errors)],
        "activity": [{"time": NOW + n, "text": f"tsc: round {n}"} for n in range(20)],
        "agents": [agent(open=len(errors))],
        "problems": [],
    } | fields
