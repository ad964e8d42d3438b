"""For a random start and a random command, a rollback restores the start and an undo what was left."""

import random

import pytest

from support.guarding import picture, rolled_back, shell, undone

pytestmark = pytest.mark.slow

PATHS = [
    "a",
    "b",
    "d",
    "d/a",
    "d/e",
    "d/e/f",
    "new",
    "sp ace",
    "d/.gitignore",
    ".gitignore",
    ".gitattributes",
]
TEXTS = ["", r"one\n", r"two\r\n", r"\000\377", r"a\nb\n", r"* text eol=crlf\n", r"new\nd/e/\n", r"!*.keep\n"]
# A step that git or the shell refuses is simply a step less.
FILE_STEPS = [
    "mkdir -p \"$(dirname '{p}')\"; rm -rf '{p}'; printf '{text}' > '{p}'",
    "mkdir -p \"$(dirname '{p}')\"; printf '{text}' >> '{p}'",
    "rm -rf '{p}'",
    "rm -f '{p}'; mkdir -p '{p}'",
    "rm -rf '{p}'; ln -s '{link}' '{p}'",
    "test -L '{p}' || chmod {mode} '{p}'",
    "mv '{p}' '{q}'",
]
GIT_STEPS = [
    "git add -A",
    "git add -f -- '{p}'",
    "git add -N -- '{p}'",
    "git rm -rq --cached -- '{p}'",
    "git update-index --assume-unchanged -- '{p}'",
    "git add -A; git commit -qm {n}",
    "git commit -q --amend -m {n}",
    "git checkout -qb {branch}",
    "git checkout -q {branch}",
    "git checkout -q --detach",
    "git branch -D {branch}",
    "git merge {branch}",
    "git rebase {branch}",
    "git reset -q --hard HEAD~",
    "git stash -qu",
    "git stash pop",
    "git notes add -fm {n}",
    "git config core.autocrlf true",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
]
IGNORED_STEPS = [
    "mv ignored.keep '{p}'",
    "mv kept/deep/data '{p}' && echo edited >> '{p}'",
    "mv kept '{p}'",
    "rm -r kept/deep",
    "echo edited >> ignored.keep",
    "git stash -q --all",
    "git clean -qfdX",
    "git add -f kept ignored.keep; git commit -qm {n}",
]


def script(chance, length, kinds=(FILE_STEPS, GIT_STEPS)):
    steps = (chance.choice(chance.choices(kinds, (6, 4, 2)[: len(kinds)])[0]) for _ in range(length))
    return "\n".join(
        step.format(
            p=chance.choice(PATHS),
            q=chance.choice(PATHS),
            link=chance.choice(["a", "b", "nowhere"]),
            text=chance.choice(TEXTS),
            mode=chance.choice(["700", "755", "750"]),
            branch=chance.choice(["main", "side", "side/two"]),
            n=chance.random(),
        )
        for step in steps
    )


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(24))
async def test_round_trip(projects, seed):
    chance = random.Random(seed)
    root = projects.plain({".gitignore": "", "a": "a\n", "b": "b\n", "d/a": "d\n"}).root
    shell(root, "git checkout -qb side; echo side > a; git commit -qam side; git checkout -q main")
    shell(root, script(chance, 12), check=False)
    shell(root, "find . -name .gitignore -prune -exec rm -rf {} +; echo /ignored.keep > .gitignore")
    shell(root, "mkdir -p kept/deep; echo precious > ignored.keep; echo data > kept/deep/data")
    shell(root, "echo /kept/ >> .git/info/exclude")
    start = picture(root)

    command = script(chance, 16, (FILE_STEPS, GIT_STEPS, IGNORED_STEPS))
    left = await rolled_back(root, f"{command}\necho > always", check=False)
    assert picture(root) == start
    await undone(root)
    assert picture(root) == left
    await undone(root)
    assert picture(root) == start
