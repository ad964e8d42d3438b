import pytest
from hypothesis import settings

from support import toolchains
from support.projects import Projects

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="skip the tests that start an outside tool, a daemon or our command",
    )


def pytest_configure(config):
    toolchains.quick = config.getoption("--quick")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.setenv("LIDAR_HARNESS_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    # With it, a test of stale bytecode could not fail.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture
def projects(tmp_path, private_state):
    made = Projects(tmp_path)
    yield made
    made.stop_daemons()
