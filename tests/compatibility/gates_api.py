"""The signatures of `lidar_engine.gates`. A script too, so that a release's own Python can print them."""

import inspect
import json

from lidar_engine import gates


def signatures():
    """Each public name -> its parameters in order, as "name": "KIND" or "name": "KIND = default"."""
    return {name: _parameters(getattr(gates, name)) for name in gates.__all__}


def _parameters(thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception with no constructor of its own
        return {}
    return {p.name: p.kind.name + ("" if p.default is p.empty else f" = {p.default!r}") for p in parameters}


if __name__ == "__main__":
    print(json.dumps(signatures()))
