"""The manual's links, and the lists in it that the code also has."""

import argparse
import re
from importlib import import_module
from pathlib import Path

import pytest

from lidar_engine.config import Config
from lidar_engine.review.catalogue import RULES
from lidar_watcher.cli.parser import COMMANDS
from lidar_watcher.mcp_server.catalogue import TOOLS

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each within the project, as its file and its anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = [(to.name, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {target for target, _ in links(PAGES[0])}


def test_every_command_is_in_the_reference():
    assert set(re.findall(r"^\| `(\w+)[ `]", prose(TOP / "docs/commands.md"), flags=re.MULTILINE)) >= set(
        COMMANDS
    )


def rows(page, name):
    """The rows of the page's tables whose first cell starts with that name."""
    return "\n".join(re.findall(rf"^\| \[?`{name}[ `].*", prose(TOP / page), flags=re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_its_commands_row(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"lidar_watcher.cli.{command}").configure(parser)
    flags = set(re.findall(r"--[\w-]+", " ".join(parser._option_string_actions)))
    assert set(re.findall(r"--[\w-]+", rows("docs/commands.md", command))) == flags


@pytest.mark.parametrize("tool", TOOLS)
def test_every_argument_is_in_its_tools_row(tool):
    arguments = rows("docs/commands.md", tool).split("|")[2]
    assert re.findall(r"`(\w+)`", arguments) == list(TOOLS[tool].arguments)


def test_every_rule_and_every_setting_for_tests_is_described():
    named = set(re.findall(r"`([\w-]+)`", prose(TOP / "docs/review.md")))
    assert named >= {*RULES, *type(Config().tests).model_fields}
