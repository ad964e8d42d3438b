"""An error as one line of text, for the commands and the dashboard alike."""

from lidar_engine.core.masking import mask
from lidar_engine.core.text import one_line, printable
from lidar_watcher.protocol.answers import ErrorRow


def place(row: ErrorRow) -> str:
    """`path:line:col`, without the parts that are unknown."""
    numbers = [row["line"], row["column"]] if row["line"] else []
    # "./" keeps such a name usable, where `for_log` would have to break it.
    file = "./" * row["file"].lstrip().startswith("::") + printable(row["file"])
    return ":".join([file, *(str(number) for number in numbers if number)])


def text_line(row: ErrorRow) -> str:
    warning = "warning:" if row["severity"] == "warning" else ""
    return " ".join(filter(None, (place(row), warning, one_line(row["code"]), one_line(row["message"]))))


def shown_source(line: str) -> str:
    return printable(mask(line[:2000], line[:2000]))[:400]


def matches(wanted: str, file: str, code: str, checker: str) -> bool:
    """The dashboard's filter: each of its words is in the path, the code or the checker's name."""
    searched = f"{file} {code} {checker}".casefold()
    return all(word in searched for word in wanted.casefold().split())
