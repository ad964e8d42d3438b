import pytest

from support.guarding import own_home  # noqa: F401 - a fixture
from support.toolchains import MYPY_AND_RUFF, venv


@pytest.fixture(scope="session")
def python_tools():
    """Installs them before `own_home` hides the user's pip settings."""
    venv(*MYPY_AND_RUFF)
