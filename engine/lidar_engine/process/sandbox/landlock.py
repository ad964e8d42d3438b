"""Landlock, with which any Linux thread can give up rights for itself and for all that it starts."""

import ctypes
import os
import stat
import struct

from lidar_engine.process.sandbox.rules import Rules

# The first ABI that has each ability.
MOVES_BETWEEN_FOLDERS = 2
STOPS_TRUNCATION = 3
_HAS_SCOPES = 6
CLOSES_UNIX_SOCKETS = 9

# These system calls have the same numbers on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION = 1
_PATH_BENEATH = 1
_SET_NO_NEW_PRIVILEGES = 38

_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_REMOVE = 1 << 4 | 1 << 5
_MAKE_DEVICE = 1 << 6 | 1 << 11
_MAKE_OTHER = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12
_REFER = 1 << 13
_TRUNCATE = 1 << 14
_RESOLVE_UNIX = 1 << 16
_RIGHTS_OF_A_FILE = _WRITE_FILE | _READ_FILE | _TRUNCATE
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")

# PyDLL keeps the interpreter's lock, so that a busy thread can't hold up each of these quick calls.
_libc = ctypes.PyDLL(None, use_errno=True)


def system_call(number: int, *arguments: int | bytes | None) -> int:
    """Raises OSError."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    result: int = _libc.syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def abi() -> int:
    """The kernel's version of Landlock, or 0 if it has none."""
    try:
        return system_call(_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def restrict_thread(rules: Rules, version: int) -> None:
    granted = _WRITE_FILE | _REMOVE | _MAKE_OTHER | _REFER
    if version >= STOPS_TRUNCATION:
        granted |= _TRUNCATE
    if rules.hidden:
        granted |= _READ_FILE
    handled = granted | _MAKE_DEVICE
    if version >= CLOSES_UNIX_SOCKETS:
        handled |= _RESOLVE_UNIX  # a socket that is made inside the sandbox stays open to it
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= _HAS_SCOPES else 0

    attributes = struct.pack("=QQQ", handled, 0, scopes)
    ruleset = system_call(_CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path in _DEVICES:
            _allow(ruleset, path, granted & _RIGHTS_OF_A_FILE)
        for path in rules.writable_places():
            _allow(ruleset, path, granted)
        if rules.hidden:
            for path in rules.readable_places():
                _allow(ruleset, path, _READ_FILE)
        _libc.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        system_call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        # A link may lead to what the rules leave out.
        place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    try:
        if not stat.S_ISDIR(os.fstat(place).st_mode):
            rights &= _RIGHTS_OF_A_FILE
        system_call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
    except OSError:
        pass  # it stays closed
    finally:
        os.close(place)
