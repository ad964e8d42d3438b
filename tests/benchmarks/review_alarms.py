"""Security alarms on published packages, each taken as wholly new code, beside detect-secrets'.

Every file of a package counts: sources, tests, fixtures and documentation.
"""

import argparse
import json
import os
from collections import Counter

from benchmarks.review_packages import FETCH, HELD_OUT, TUNING
from lidar_engine.review.catalogue import RULES, SECRET_RULES
from lidar_engine.review.inspection import Inspector
from lidar_engine.review.notes import Notes
from lidar_engine.review.work import Gatherer
from lidar_engine.source.tree import list_files
from support.reviewing import SCANNER_CACHE
from support.toolchains import sh, venv


def detect_secrets(folder):
    """(path, line) of each of its alarms, with its defaults but for online verification."""
    program = venv("detect-secrets==1.5.0") / "bin" / "detect-secrets"
    results = json.loads(sh(program, "scan", "--all-files", "--no-verify", ".", cwd=folder))["results"]
    return {(path, alarm["line_number"]) for path, alarms in results.items() for alarm in alarms}


def measure(package, folder, arguments):
    files = Gatherer(str(folder), lambda path: True, Notes()).without_git(list_files(str(folder))).files
    security = [rule for rule, category in RULES.items() if category == "security"]
    counts = Counter(lines=sum(file.text.count("\n") for file in files))
    for file, hit in Inspector(RULES if arguments.all_rules else security, Notes()).new_hits(files, files):
        counts["secrets" if hit.rule in SECRET_RULES else "code"] += hit.rule in security
        if arguments.list:
            print(f"{package} {file.path}:{hit.line} [{hit.rule}] {file.lines[hit.line - 1].strip()[:140]}")
    if not arguments.alone:
        counts["detect-secrets"] = len(detect_secrets(folder))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the packages that the rules were tuned on")
    parser.add_argument("--list", action="store_true", help="print each alarm, to be read")
    parser.add_argument("--all-rules", action="store_true", help="list correctness findings too")
    parser.add_argument("--alone", action="store_true", help="without detect-secrets")
    parser.add_argument("--smoke", action="store_true", help="one package")
    arguments = parser.parse_args()
    os.environ.update(SCANNER_CACHE)
    chosen = {"npm": ["koa@2.15.3"]} if arguments.smoke else TUNING if arguments.tuning else HELD_OUT
    rows = {
        registry: sum((measure(name, FETCH[registry](name), arguments) for name in names), Counter())
        for registry, names in chosen.items()
    }
    print("| Registry | Lines | Secret alarms | Code alarms | detect-secrets |\n|---|---:|---:|---:|---:|")
    for registry, row in (rows | {"All": sum(rows.values(), Counter())}).items():
        theirs = "-" if arguments.alone else row["detect-secrets"]
        print(f"| {registry} | {row['lines']:,} | {row['secrets']} | {row['code']} | {theirs} |")


if __name__ == "__main__":
    main()
