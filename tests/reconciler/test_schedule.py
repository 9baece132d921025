from math import inf

from hypothesis import given
from hypothesis import strategies as st

from gitops.contracts.verdict import State
from gitops.reconciler.loop import Schedule
from gitops.reconciler.sender import CommitRateLimit
from tests.reconciler.verdicts import node, verdict

SETTLED = -inf


def test_nothing_is_due_until_something_changes():
    schedule = Schedule(debounce=5, grace=30)
    assert schedule.due(SETTLED) == inf
    schedule.changed(100)
    assert schedule.due(SETTLED) == 105
    schedule.begin()
    assert schedule.due(SETTLED) == inf


@given(st.lists(st.floats(0, 1000), min_size=1))
def test_churn_postpones_nothing(times):
    schedule = Schedule(debounce=5, grace=30)
    for time in sorted(times):
        schedule.changed(time)
    assert schedule.due(SETTLED) == min(times) + 5


def test_a_deadline_comes_before_a_later_debounce():
    schedule = Schedule(debounce=5, grace=30)
    schedule.changed(100)
    schedule.wake_at(102)
    assert schedule.due(SETTLED) == 102


def test_recovering_watches_are_awaited_for_the_grace_period_at_most():
    schedule = Schedule(debounce=5, grace=30)
    schedule.changed(100)
    assert (schedule.due(120), schedule.due(500)) == (120, 135)


def test_a_slow_pass_starts_early_and_keeps_a_fifth_of_the_debounce():
    for took, due in ((2, 103), (3.5, 101.5), (60, 101)):
        schedule = Schedule(debounce=5, grace=30)
        schedule.took(took)
        schedule.changed(100)
        assert schedule.due(SETTLED) == due


def publish_each_second(states):
    """The seconds at which a verdict that takes each state in turn is published, by state."""
    pace, commits = CommitRateLimit(window=600), []
    for second, state in enumerate(states):
        current = verdict(node("a", State.READY), state=state)
        if pace.not_before(current, state, second) <= second:
            pace.published(current, state, second)
            if not commits or commits[-1][1] != state:
                commits.append((second, state))
        assert state is State.READY or commits[-1][1] is state, "bad news waited"
    return commits


def test_an_oscillating_cluster_check_commits_at_a_bounded_rate():
    commits = publish_each_second([State.READY, State.NOT_READY] * 300)
    assert [second for second, _ in commits[:8]] == list(range(8))
    assert 10 < len(commits) <= 8 + 2 * 10


def test_verdicts_that_say_something_new_never_wait():
    pace = CommitRateLimit(window=600)
    for second in range(100):
        assert pace.not_before(verdict(), second, second) <= second
        pace.published(verdict(), second, second)
