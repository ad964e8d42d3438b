"""A short, seeded part of `benchmarks.suite_differential`."""

import pytest

from support.suite_differential import compare
from support.suite_subjects import SUBJECTS
from support.toolchains import case_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("runner", [case_of(name) for name in SUBJECTS])
def test_our_verdict_agrees_with_the_projects_own_command(projects, runner):
    outcome = compare(projects, runner, seed=2, mutations=6)
    assert outcome.differences == []
    assert outcome.newly_failed and outcome.passed, "the seed must give both verdicts"
