"""Python loads this as it starts. It adds our reporter to pytest or unittest once that is imported.

Any Python that the command starts may load it, so it does nothing else.
"""

import os
import sys

_OUR_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _add_reporter(module: object) -> None:
    if vars(module)["__name__"] == "_pytest.config":
        vars(module)["default_plugins"] += ("lidar_harness_pytest",)
    else:
        __import__("lidar_harness_unittest").attach(module)


class _Finder:
    """Finds no module itself, but runs `_add_reporter` after the usual loader."""

    def __init__(self) -> None:
        self._awaited = {"_pytest.config", "unittest.runner"}

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in self._awaited or _OUR_FOLDER not in sys.path:
            return None
        self._awaited.remove(name)
        from importlib.util import find_spec

        spec = find_spec(name)
        if spec is None or spec.loader is None or isinstance(spec.loader, type):
            return spec
        load = spec.loader.exec_module

        def load_and_add(module: object) -> None:
            load(module)  # type: ignore[arg-type]
            if vars(module)["__name__"] == name:
                _add_reporter(module)

        spec.loader.exec_module = load_and_add  # type: ignore[method-assign]
        return spec


def _load_the_hidden_one() -> None:
    """The system or the project may have a `sitecustomize` too."""
    ours, place = sys.modules.pop(__name__), sys.path.index(_OUR_FOLDER)
    del sys.path[place]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.path.insert(place, _OUR_FOLDER)
        sys.modules.setdefault(__name__, ours)


if sys.version_info >= (3, 7):  # noqa: UP036
    sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
if _OUR_FOLDER in sys.path:
    _load_the_hidden_one()
