"""Mutates a project's sources, tests and test script, and sets our verdict beside its own command's."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from random import Random

from support.suite_subjects import SUBJECTS

OPERATORS = {"*": "+", "%": "-", ">": ">=", "==": "!=", "!=": "==", "&&": "||", "and": "or"}
# So many mutations share a start. Every other start has an old failure.
MUTATIONS_OF_A_START = 10


@dataclass
class Outcome:
    mutations: int = 0
    # Of the project's own command.
    newly_failed: int = 0
    passed: int = 0
    # It passed, and we could not say `ok`, as when tests were cut short.
    doubted: int = 0
    differences: list[str] = field(default_factory=list)


def compare(projects, name, seed, mutations, on_difference=lambda _: None):
    subject, random, outcome = SUBJECTS[name], Random(f"{name} {seed}"), Outcome()
    files = subject.files()
    project = projects.plain(files | subject.with_script(subject.scripts[0]))
    for number in range(mutations):
        if number % MUTATIONS_OF_A_START == 0:
            has_old_failure = (number // MUTATIONS_OF_A_START + int(seed)) % 2
            at_start = make_start(project, subject, files, random, has_old_failure)
        for _ in range(random.choice((1, 1, 2, 3))):
            mutate(project, subject, random)
        answer = json.loads(project.cli("tests", "--since", "HEAD", "--format", "json").stdout)
        status, failed = own_verdict(project, subject)

        # A row that is added or taken away gives an old failure another name.
        fails_anew = bool(status) and (not at_start[0] or len(failed) > len(at_start[1]))
        outcome.mutations += 1
        outcome.newly_failed += fails_anew
        outcome.passed += not status
        outcome.doubted += not status and not answer["ok"]
        if (fails_anew and answer["ok"]) or (not status and answer["newFailureCount"]):
            project.git("add", "--all")
            said = f"{name}, mutation {number}: it exits with {status}, {failed} fail, and we said {answer}"
            outcome.differences.append(f"{said}\n{project.git('diff', 'HEAD')}\n{script_of(project)}")
            on_difference(outcome.differences[-1])
        project.git("reset", "--hard", "--quiet")
        project.git("clean", "-d", "--force", "--quiet")
    return outcome


def make_start(project, subject, files, random, has_old_failure):
    table = files[subject.tests[0]]
    project.write({subject.tests[0]: table.replace("10", "11") if has_old_failure else table})
    project.write(subject.with_script(random.choice(subject.scripts))).commit()
    return own_verdict(project, subject)


def script_of(project):
    return project.read("Makefile" if (project.root / "Makefile").exists() else "package.json")


def own_verdict(project, subject):
    """Its exit status, and the names of the tests that it says have failed."""
    env = os.environ | {"CI": "true", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        subject.own_command,
        shell=True,
        cwd=project.root,
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.returncode, set(re.findall(subject.failed, done.stdout + done.stderr, re.MULTILINE))


def mutate(project, subject, random):
    kind = random.choice(("source", "source", "test", "test", "script"))
    if kind == "script":
        project.write(subject.with_script(random.choice(subject.scripts)))
        return
    path = subject.source if kind == "source" else random.choice(subject.tests)
    if not (project.root / path).exists():
        return
    text = project.read(path)
    if kind == "test" and random.random() < 0.15:
        moved = re.sub("table|more|own", r"\g<0>2", path)
        project.write({path: None} | random.choice(({}, {moved: text})))
    elif random.random() < 0.4:
        old, new = random.choice(subject.source_edits if kind == "source" else subject.test_edits)
        project.write({path: text.replace(old, new, 1) if old else text + new})
    else:
        project.write({path: random.choice((with_token_changed, with_line_changed))(text, random)})


def with_token_changed(text, random):
    found = random.choice(list(re.finditer(r"\b\d+\b|(?<= )(?:[*%>]|[=!]=|&&|and)(?= )", text)))
    new = OPERATORS.get(found[0]) or str(int(found[0]) + 1)
    return text[: found.start()] + new + text[found.end() :]


def with_line_changed(text, random):
    lines = text.splitlines(keepends=True)
    at = random.randrange(len(lines))
    lines[at] = random.choice(("", lines[at] * 2, f"\n{lines[at]}"))
    return "".join(lines)
