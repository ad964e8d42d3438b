"""Projects with checks of their own, and what is planned for them."""

import json

from support.checking import plan_of
from support.planning import BARE, add_programs

CI, HOOKS = ".github/workflows/ci.yml", ".pre-commit-config.yaml"
SOURCES = {"shop/a.py": "", "tests/test_a.py": "", "docs/conf.py": ""}
# A check whose output has no usual form, and a time that differs with each run. Its arguments choose menus.
RULES = """\
#!/bin/sh
status=0
for menu in ${*:-menus/*}; do
  if grep -qs veal "$menu"; then echo "The $(basename "$menu" .txt) menu breaks the rules"; status=1; fi
done
echo "Read the menus in 0.$$s"
exit $status
"""
KITCHEN = {"rules.sh": RULES, "menus/lunch.txt": "soup\n", "menus/dinner.txt": "fish\n"}


def workflow(*steps, job="", on="[push]"):
    """Each step is YAML, as in "run: mypy"."""
    return f"on: {on}\njobs:\n  main:\n    {job}\n    steps:\n" + "".join(f"      - {s}\n" for s in steps)


def running(*commands):
    return {CI: workflow(*(f"run: {json.dumps(command)}" for command in commands))}


def hooks(*entries, top="", repo="repo: local"):
    return f"{top}\nrepos:\n  - {repo}\n    hooks:\n" + "".join(f"      - {e}\n" for e in entries)


def project_with(projects, files, programs=("mypy", "ruff", "cargo", "cargo-clippy", "go", "spell", "gen")):
    """Its programs are only planned, never run."""
    folder = projects.plain(SOURCES | files, git=False)
    return add_programs(folder, {f".venv/bin/{name}": "" for name in ("python", *programs)})


def routes(folder, environ=BARE):
    """Each of the project's own checkers, as its route and its command. Those that are not run come last."""
    plan = plan_of(folder, None, environ)

    def route(spec):
        return "ci" if spec.is_ci else "guess" if spec.origin.is_guess else spec.when

    own = [f"{route(spec)}: {spec.label}" for spec in plan.specs if not spec.origin.is_built_in]
    return own + [f"not run: {check.name}" for check in plan.not_run]


def not_run(folder, environ=BARE):
    return {check.name: check for check in plan_of(folder, None, environ).not_run}


def builds_before(folder, name):
    [spec] = (spec for spec in plan_of(folder, None, BARE).specs if spec.name == name)
    return [each.label for each in spec.options.before]
