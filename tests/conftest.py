import pytest
from hypothesis import settings

from support import toolchains
from support.projects import Projects

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--all", action="store_true", help="also run the slow tests, and those of other toolchains"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --all. Every toolchain's mark implies it.")
    for mark, programs in toolchains.TOOLCHAINS.items():
        config.addinivalue_line("markers", f"{mark}: needs {programs}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if any(map(item.get_closest_marker, toolchains.TOOLCHAINS)):
            item.add_marker("slow")
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    toolchains.current_marks = {mark.name for mark in item.iter_markers()}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # it would reach the projects' own pytest
    # Or their pytest would spend minutes on deleting what our earlier runs left.
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(tmp_path))
    monkeypatch.setenv("LIDAR_HARNESS_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    # With it, a test of stale bytecode could not fail.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture
def projects(tmp_path, private_state):
    made = Projects(tmp_path)
    yield made
    made.stop_daemons()
