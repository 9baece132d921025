"""The judge with the linter at hand, which it cannot import: the two are side by side."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from gitops.judge import Judgement, Memory, judge
from gitops.kube.snapshot import Snapshot
from gitops.stack.desired import Desired
from gitops.stack.mistakes import Mistake


# A wait and the reconciler judge one build many times.
@lru_cache(maxsize=1)
def _lint(desired: Desired) -> Sequence[Mistake]:
    # A healthy cluster need not pay for this import.
    from gitops.lint import mistakes

    return mistakes(desired.objects)


def judge_with_lint(
    desired: Desired, snapshot: Snapshot, now: datetime, memory: Memory | None = None
) -> Judgement:
    return judge(desired, snapshot, now, _lint, memory)
