"""How a verdict is published."""

from dataclasses import dataclass, field
from datetime import timedelta

from gitops.sources.git.store import Author


@dataclass(frozen=True)
class PublishSettings:
    pull_request: bool = False
    #: Where verdicts go. With `pull_request`, the base instead.
    status_branch: str | None = None
    heartbeat: timedelta = timedelta(hours=6)
    commit_status: bool = True
    propose_drift: bool = False
    author: Author = field(default_factory=Author)
