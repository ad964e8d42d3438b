"""Tells when an error may be worded anew, though its file uses nothing that has changed.

That happens to a name that is missing from a module: the message suggests another export, or says that the
module declares the name and does not export it. Such a message always names the module.
"""

import re
from collections.abc import Collection, Iterable

from lidar_engine.tools.typescript.analysis.graph import Links

# An error's code, such as TS2305, and its message.
Worded = tuple[str, str]

# Each says that a module, a namespace or a type lacks a name.
_LACKS_A_NAME = frozenset(
    f"TS{code}" for code in (1192, 2305, 2339, 2459, 2460, 2551, 2613, 2614, 2694, 2724)
)
# tsc leaves out the extension, and may cut a long path short.
_START_OF_A_PATH = re.compile(r'"(/[^"\s.]*)')
# A specifier in quotes, or a CommonJS module that is printed as an object.
_NAMES_AN_IMPORT = re.compile(r"""['(]"(?!/)|\{ default: |\.\.\. \d+ more""")


def tells_of_a_module(errors: Iterable[Worded], links: Links, modules: Collection[str]) -> bool:
    """Whether one of a file's errors may name one of these modules. `links` are that file's."""
    text = "\n".join(message for code, message in errors if code in _LACKS_A_NAME)
    if _NAMES_AN_IMPORT.search(text):
        for targets in links.values():
            if any(target in modules for target in targets):
                return True
    # Where case does not count, tsc 5 and 6 know a file by its path in lower case.
    starts = tuple(set(_START_OF_A_PATH.findall(text.lower())))
    return bool(starts) and any(module.lower().startswith(starts) for module in modules)
