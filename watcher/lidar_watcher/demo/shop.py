"""The demo's project, and the edits that its agent makes."""

from dataclasses import dataclass

CHECKER_COMMANDS = ("ruff check .", "ty check .")
FORMAT_COMMAND = "ruff format --check ."
_STEPS = "".join(f"      - run: {command}\n" for command in (*CHECKER_COMMANDS, FORMAT_COMMAND))
FILES = {
    ".github/workflows/ci.yml": f"""\
on: [push]
jobs:
  lint:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: sh
    steps:
{_STEPS}""",
    "pyproject.toml": """\
[project]
name = "shop"
version = "1.0"
requires-python = ">=3.11"

[tool.ruff.lint]
select = ["F401", "F541", "F841"]
""",
    "shop/__init__.py": "",
    "shop/prices.py": """\
PRICES = {"tea": 450, "coffee": 720}


def price_of(item: str) -> int:
    return PRICES[item]
""",
    "shop/cart.py": """\
from shop.prices import price_of


def total(items: list[str]) -> int:
    return sum(price_of(item) for item in items)
""",
    "shop/stock.py": """\
import json
import os


def in_stock(counts: dict[str, int], item: str) -> bool:
    wanted = item.lower()
    return counts.get(item, 0) > 0
""",
    "shop/reports.py": """\
import csv


def heading() -> str:
    return f"Sales"


def average(sales: list[int]) -> int:
    return sum(sales) / len(sales)


def best_seller(counts: dict[str, int]) -> str:
    return max(counts.values())
""",
}
OLD_ERRORS = 7


@dataclass(frozen=True, slots=True)
class DemoEdit:
    story: str
    file: str
    replacements: dict[str, str]
    # What the story needs to follow from it.
    new_errors: int
    # Whether the agent then wants to finish, and so waits for the CI checks.
    finishes: bool = False


EDITS = (
    DemoEdit(
        "It fixes three old errors in shop/stock.py. No error is listed.",
        "shop/stock.py",
        {"import json\nimport os\n\n\n": "", "get(item,": "get(wanted,"},
        new_errors=0,
    ),
    DemoEdit(
        "It adds a parameter in shop/prices.py, and so breaks a caller elsewhere.",
        "shop/prices.py",
        {"item: str": "item: str, count: int", "PRICES[item]": "PRICES[item] * count"},
        new_errors=1,
    ),
    DemoEdit(
        "It mends the caller and wants to finish, but CI would fail at `ruff format --check`.",
        "shop/cart.py",
        {"price_of(item)": "price_of(item,1)"},
        new_errors=1,
        finishes=True,
    ),
    DemoEdit(
        "It formats the file, and so has broken no step of CI. The old errors never held it up.",
        "shop/cart.py",
        {"price_of(item,1)": "price_of(item, 1)"},
        new_errors=0,
        finishes=True,
    ),
)
