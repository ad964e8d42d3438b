"""The sandbox of macOS, through `sandbox-exec`. In its profile, the last rule that matches wins."""

from collections.abc import Iterable, Sequence

from lidar_engine.core.paths import is_within
from lidar_engine.process.sandbox.rules import Rules

PROGRAM = "/usr/bin/sandbox-exec"
_DEVICES = '(regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$")'
_NAME_SERVICE = '(literal "/private/var/run/mDNSResponder")'


def command(rules: Rules, argv: Sequence[str]) -> list[str]:
    """`argv`, confined. Paths go in as parameters, so that no file name is read as a rule."""
    parameters: list[str] = []
    profile = ["(version 1)", "(allow default)", "(deny file-write*)", f"(allow file-write* {_DEVICES})"]

    def add(action: str, paths: Iterable[str]) -> None:
        for path in paths:
            name = f"PATH{len(parameters)}"
            parameters.append(f"-D{name}={path}")
            profile.append(f'({action} (subpath (param "{name}")))')

    for folder in sorted(rules.shared):
        add("allow file-write*", [folder])
        add("deny file-write*", [path for path in rules.protected if is_within(path, folder)])
    add("allow file-write*", rules.own)

    add("deny file-read-data", rules.hidden)
    if rules.hidden:
        profile.append("(allow file-read-data (vnode-type DIRECTORY))")
        add("allow file-read-data", [*rules.readable, *rules.own])

    profile += ["(deny signal)", "(allow signal (target same-sandbox))", "(deny network*)"]
    add("allow network-bind network-inbound network-outbound", rules.own)
    if rules.has_network:
        profile.append(f'(allow network-outbound (remote ip "*:*") {_NAME_SERVICE})')
        profile.append('(allow network-bind network-inbound (local ip "*:*"))')
    return [PROGRAM, "-p", "\n".join(profile), *parameters, *argv]
