"""Projects for tests of planning. Programs that are only planned, never run, are empty files."""

import json

from support.checking import plan_of

BARE = {"PATH": "/usr/bin:/bin"}


def manifest(scripts, **more):
    return json.dumps({"scripts": scripts, **more})


def add_programs(folder, programs):
    """path -> text, made executable."""
    folder.write(programs)
    for path in programs:
        (folder.root / path).chmod(0o755)
    return folder


def planned(folder, commands=None):
    """name -> label"""
    return {spec.name: spec.label for spec in plan_of(folder, commands, BARE).specs}


def spec_named(folder, name, commands=None, environ=BARE):
    return {spec.name: spec for spec in plan_of(folder, commands, environ).specs}[name]
