"""A seccomp filter for what Landlock leaves open.

No version of Landlock closes SCTP, MPTCP or raw sockets, and older ones close no socket at all.
"""

import ctypes
import errno
import platform
import struct
from typing import NamedTuple

from lidar_engine.process.sandbox import landlock
from lidar_engine.process.sandbox.rules import Rules


class _Processor(NamedTuple):
    """The kernel's code for a processor, and its numbers for the system calls."""

    code: int
    seccomp: int
    socket: int
    connect: int
    truncate: int


_PROCESSORS = {
    "x86_64": _Processor(0xC000003E, seccomp=317, socket=41, connect=42, truncate=76),
    "aarch64": _Processor(0xC00000B7, seccomp=277, socket=198, connect=203, truncate=45),
}
_IO_URING_SETUP = 425
_FIRST_X32_CALL = 0x40000000
_AF_UNIX, _AF_INET, _AF_INET6, _AF_NETLINK = 1, 2, 10, 16
_SOCK_DGRAM, _SOCKET_TYPE_BITS = 2, 0xF

_SET_FILTER = 1
# Older kernels would slow the process down with their defences against speculation.
_ALLOW_SPECULATION = 4

# Classic BPF: operations, the offsets of what a filter sees, and its verdicts.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _PROCESSOR, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW = 0x7FFF0000
_REFUSE = 0x00050000 | errno.EACCES
_UNKNOWN_CALL = 0x00050000 | errno.ENOSYS

_Code = list[bytes]


def knows_processor() -> bool:
    return platform.machine() in _PROCESSORS


def restrict_thread(rules: Rules, version: int) -> None:
    """`version` is Landlock's, which has restricted the thread already."""
    processor = _PROCESSORS[platform.machine()]
    code = _filter(processor, rules, version)
    buffer = ctypes.create_string_buffer(b"".join(code))
    program = struct.pack("HP", len(code), ctypes.addressof(buffer))
    landlock.system_call(processor.seccomp, _SET_FILTER, _ALLOW_SPECULATION, program)


def _filter(processor: _Processor, rules: Rules, version: int) -> _Code:
    # Another processor's calls have other numbers, and io_uring opens sockets with no call of their own.
    code = [
        _step(_LOAD, _PROCESSOR),
        _step(_IF_EQUAL, processor.code, skip_if_so=1),
        *_verdict(_UNKNOWN_CALL),
    ]
    code += [
        _step(_LOAD, _CALL),
        _step(_IF_AT_LEAST, _FIRST_X32_CALL, skip_if_not=1),
        *_verdict(_UNKNOWN_CALL),
    ]
    code += _when(_IO_URING_SETUP, _verdict(_UNKNOWN_CALL))
    if version < landlock.STOPS_TRUNCATION:
        code += _when(processor.truncate, _verdict(_REFUSE))
    if version < landlock.CLOSES_UNIX_SOCKETS and not rules.has_network:
        code += _when(processor.connect, _verdict(_REFUSE))
    code += _when(processor.socket, _socket_filter(rules, version))
    return code + _verdict(_ALLOW)


def _socket_filter(rules: Rules, version: int) -> _Code:
    code = [_step(_LOAD, _FIRST_ARGUMENT)]
    code += _when(_AF_NETLINK, _verdict(_ALLOW))  # it lists the machine's own addresses
    if rules.has_network:
        code += _when(_AF_INET, _verdict(_ALLOW)) + _when(_AF_INET6, _verdict(_ALLOW))
    if version >= landlock.CLOSES_UNIX_SOCKETS:
        code += _when(_AF_UNIX, _verdict(_ALLOW))
    elif not rules.has_network:
        # With `connect` refused, a stream can only listen. A datagram needs no `connect`.
        by_type = [_step(_LOAD, _SECOND_ARGUMENT), _step(_AND, _SOCKET_TYPE_BITS)]
        by_type += _when(_SOCK_DGRAM, _verdict(_REFUSE)) + _verdict(_ALLOW)
        code += _when(_AF_UNIX, by_type)
    return code + _verdict(_REFUSE)


def _when(value: int, block: _Code) -> _Code:
    """Runs `block`, which ends in a verdict, if the number that was last loaded has this value."""
    return [_step(_IF_EQUAL, value, skip_if_not=len(block)), *block]


def _verdict(action: int) -> _Code:
    return [_step(_RETURN, action)]


def _step(operation: int, operand: int, *, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_so, skip_if_not, operand)
