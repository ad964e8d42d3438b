"""The scheduler on a virtual clock."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from lidar_watcher.daemon.checks.schedule import Schedule

DEBOUNCE = 0.05


def run_starts(edits, duration):
    """When a checker that takes `duration` starts, given edits at these times."""
    schedule, starts, pending, ends_at = Schedule(), [], sorted(edits), None
    while True:
        due = schedule.next_start(DEBOUNCE)
        now = max(schedule.ended, due) if due is not None else ends_at
        if pending and (now is None or pending[0] < now):
            schedule = schedule.changed(pending.pop(0))
        elif now is None:
            return starts
        elif schedule.running:
            schedule, ends_at = schedule.finished(now, failed=False), None
        else:
            starts.append(now)
            schedule, ends_at = schedule.started(), now + duration


def test_a_burst_is_one_run():
    assert run_starts([n / 100 for n in range(40)], 1) == [0.39 + DEBOUNCE]


def test_steady_editing_does_not_starve_a_slow_checker():
    starts = run_starts([n / 50 for n in range(3000)], 10)
    assert starts[0] <= 1 and len(starts) >= 6


@given(st.lists(st.floats(0, 30), min_size=1, max_size=60), st.floats(0.01, 5))
def test_each_edit_is_followed_by_a_run_and_runs_never_overlap(edits, duration):
    starts = run_starts(edits, duration)
    assert all(any(edit <= start <= edit + duration + 1.001 for start in starts) for edit in edits)
    assert all(later >= earlier + duration for earlier, later in pairwise(starts))


def test_a_question_skips_the_debounce_but_starts_nothing_when_nothing_changed():
    assert Schedule().changed(5).asked(5).next_start(DEBOUNCE) == 0
    assert Schedule().asked(5).next_start(DEBOUNCE) is None


def test_a_failing_checker_is_retried_less_and_less_often():
    once = Schedule().started().finished(10, failed=True)
    assert once.asked(10).urgent
    often = Schedule(failures=5).started().finished(10, failed=True)
    assert not often.asked(11).urgent and often.asked(80).urgent
    assert often.changed(11).asked(11).urgent


def test_a_checker_that_disturbs_itself_backs_off_until_someone_else_edits():
    schedule = Schedule()
    for now in range(4):
        schedule = schedule.started().changed(now).finished(now, failed=False, dirty_again=True)
    assert schedule.next_start(DEBOUNCE) > 15
    assert schedule.changed(4).next_start(DEBOUNCE) <= 4 + DEBOUNCE
