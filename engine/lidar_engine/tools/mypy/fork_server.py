"""Imports mypy once, and forks for each run: `python fork_server.py PROGRAM [OTHER_PYTHON]`.

The project's interpreter runs this, so it keeps to the standard library and to old syntax. Each line of input
has the arguments of one run and the files for its output, and is answered with that run's exit status.
No check is ever made in this process, so each run starts as PROGRAM would, plug-ins and all.
"""

import gc
import importlib
import json
import os
import sys
import traceback
from contextlib import suppress

# What mypy imports only once it has started. Each release has some of them.
_IMPORTED_LATER = (
    "ast_serialize",
    "concurrent.futures.thread",
    "mypy.nativeparse",
    "mypy.plugins.default",
    "shutil",
    "sqlite3",
)


def serve(program: str, *other_pythons: str) -> None:
    if not getattr(sys.flags, "safe_path", False) and not sys.flags.isolated:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    entry = importlib.import_module("mypy.__main__").console_entry
    for name in _IMPORTED_LATER:
        with suppress(ImportError):
            importlib.import_module(name)
    for python in other_pythons:
        # mypy remembers the answer, and so need not start that interpreter in each run.
        with suppress(AttributeError):
            importlib.import_module("mypy.modulefinder").get_search_dirs(python)
    gc.freeze()  # or a child's first collection would copy every page
    for line in sys.stdin:
        request = json.loads(line)
        child = os.fork()
        if not child:
            status = 2
            try:
                _redirect(os.devnull, request["out"], request["err"])
                sys.argv = [program, *request["arguments"]]
                entry()
                status = 0
            except SystemExit as ending:
                status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)
        print(json.dumps({"status": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}), flush=True)


def _redirect(*paths: str) -> None:
    for number, path in enumerate(paths):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        os.dup2(opened, number)
        os.close(opened)


if __name__ == "__main__":
    serve(*sys.argv[1:])
