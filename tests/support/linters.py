"""What the tests of linters share."""

from lidar_engine.core.model import Sighting
from lidar_engine.silencing.silenced import by_settings, by_suppression
from support.toolchains import venv


def python_linters():
    return venv("flake8==7.5.0", "pylint==4.2.1", "black==26.12.0")


def codes(run):
    assert run.outcome != "failed", run.message
    return [f"{found.file}:{found.line} {found.code}" for found in run.diagnostics if not found.is_suppressed]


async def silenced_by(project, checker, path, text):
    """Writes a file, and says how each error that the real tool then drops was silenced. It is put back."""
    before, old = await checker.check(), project.read(path)
    project.write({path: text})
    after = await checker.check()
    assert after.outcome == "complete", after.message
    project.write({path: old})
    left = {(found.file, found.code) for found in after.diagnostics}
    gone = [found for found in before.diagnostics if (found.file, found.code) not in left]
    hows = (
        by_suppression(Sighting(found, old), text)
        if found.file == path
        else by_settings(found, {path: old}, {path: text})
        for found in gone
    )
    return [silenced and silenced.how for silenced in hows]
