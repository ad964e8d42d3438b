"""Runs a command in the sandbox, as another user or on a kernel with less Landlock than this one.

python confined.py SETTINGS COMMAND...   SETTINGS is JSON, with `rules`, `abi` and `user`.
python confined.py none COMMAND...       The kernel denies having Landlock, to all that COMMAND starts.
"""

import ctypes
import errno
import json
import os
import struct
import sys

from lidar_engine import process
from lidar_engine.process import sandbox
from lidar_engine.process.sandbox import landlock

CREATE_RULESET = 444


def hide_landlock():
    steps = [
        (0x20, 0, 0, 0),  # load the call's number
        (0x15, 0, 1, CREATE_RULESET),
        (0x06, 0, 0, 0x50000 | errno.ENOSYS),
        (0x06, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(22, ctypes.c_ulong(2), program) == 0


def main(settings, *argv):
    if settings == "none":
        hide_landlock()
        os.execvp(argv[0], argv)
    settings = json.loads(settings)
    version = min(settings["abi"], landlock.abi())
    landlock.abi = lambda: version
    if settings["user"] is not None:
        os.setgroups([])
        os.setgid(settings["user"])
        os.setuid(settings["user"])
    assert sandbox.why_missing() == ""
    with sandbox.confined(sandbox.Rules(**settings["rules"])):
        done = process.run_now(argv, cwd="/", env=os.environ)
    sys.stdout.write(done.stdout)
    sys.stderr.write(done.stderr)
    return done.status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
