import pytest

from lidar_engine.review.judge import judge
from lidar_engine.review.request import ReviewRequest
from support.reviewing import SCANNER_CACHE


@pytest.fixture(autouse=True)
def compiled_scanner_rules(monkeypatch):
    for name, value in SCANNER_CACHE.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def review():
    """Reviews a project's work tree in this process."""
    return lambda project, **request: judge(str(project.root), ReviewRequest(**request))
