"""The table of scenarios: one change to a healthy cluster, and what the verdict must say."""

from collections.abc import Callable
from dataclasses import dataclass

ONE, BOTH, NONE = ("gpu-1",), ("gpu-0", "gpu-1"), ()


@dataclass(frozen=True)
class Scenario:
    title: str
    cluster: str
    #: The first broken link's reason; for a look-alike, the warning, if it gets one.
    reason: str
    state: str
    #: The nodes that leave Ready. With none, the reason is on a check of the cluster.
    nodes: tuple[str, ...]
    change: Callable
    #: Words that the message or the next step must hold.
    says: str = ""
    #: The cause that the first broken link must have. With none, it must have none.
    cause: str | None = None


def _together(changes):
    def change(world):
        for each in changes:
            each(world)

    return change


class On:
    """Makes the scenarios of one cluster."""

    def __init__(self, cluster):
        self.cluster = cluster

    def fault(self, title, reason, *changes, state="NotReady", nodes=ONE, says="", cause=None):
        return Scenario(title, self.cluster, reason, state, nodes, _together(changes), says, cause)

    def wait(self, title, reason, *changes, **options):
        return self.fault(title, reason, *changes, state="Progressing", **options)

    def unknown(self, title, reason, *changes, **options):
        return self.fault(title, reason, *changes, state="Unknown", **options)

    def fine(self, title, *changes, warning="", says=""):
        return self.fault(title, warning, *changes, state="Ready", nodes=NONE, says=says)
