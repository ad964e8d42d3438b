"""Reading a made-up output as a custom checker's."""

from lidar_engine.checking.any_command import AnyCommand, AnyOptions
from lidar_engine.checking.checker import Setup
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.process import Finished


def reader(folder, output, pattern="", cwd=""):
    options = AnyOptions(config="lidar-harness.toml", format=output, pattern=pattern)
    spec = Spec(
        "tool",
        "tool",
        cwd,
        "lint",
        "tool",
        Inputs(("**",)),
        AnyCommand,
        options=options,
        command=options.command,
    )
    return AnyCommand(Setup(spec, folder.root, folder.root)).read


def ended(out, status=1, err=""):
    return Finished(status, out.encode(), err.encode())
