"""The quick part of the differential test; `benchmarks.differential` is the long one."""

import pytest

from support.differential import assert_warm_equals_cold
from support.subjects.typescript import SUBJECTS

pytestmark = pytest.mark.slow


@pytest.mark.anyio
@pytest.mark.parametrize(
    "subject", ["ts5-stricter", "ts6-immer", "ts7-features", "ts7.1-stricter", "ts7.1-inferring"]
)
async def test_warm_equals_cold(projects, subject):
    await assert_warm_equals_cold(projects, SUBJECTS[subject], 40)
