"""A node's chain: tracks of links, and how a link becomes a check with its deadline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache, partial

from gitops.catalog.operators import Operator
from gitops.contracts.reasons import Effect, common, devices
from gitops.contracts.reasons.registry import Reason
from gitops.contracts.verdict import SEVERITY, Check, State
from gitops.judge.context import Context
from gitops.judge.onsets import onset
from gitops.judge.results import LinkResult, conclude, inconclusive
from gitops.kube.fields import Obj
from gitops.kube.units import format_duration
from gitops.stack.components import Placement

#: A link's name, and how to judge it. One that gives None does not apply, and is not listed.
Link = tuple[str, Callable[[], LinkResult | None]]


class Role(IntEnum):
    """What a track is for. A chain has them in this order, in which one can hold another up."""

    OPERATORS = auto()
    HOST = auto()
    KERNEL_MODULE = auto()
    #: A GPU driver's RDMA module loads on top of it.
    NIC_DRIVER = auto()
    NIC_PLUGIN = auto()
    GPU = auto()
    VIRTUAL_FUNCTIONS = auto()
    OWN_PLUGIN = auto()
    VM_DEVICE = auto()
    LEFTOVERS = auto()


@dataclass
class Track:
    """The links that one component adds to a node's chain."""

    role: Role
    links: list[Link]
    operators: tuple[Operator, ...] = ()
    #: Tells apart tracks of one role of which none can explain another.
    name: str = ""
    #: The tracks whose failure can explain this one's, beside the operators' and the host's.
    after: tuple[Role, ...] = ()
    #: The objects that ask for it, the main one first.
    placements: Sequence[Placement] = ()
    #: Whether this component advertises a resource on the node.
    provides: Callable[[str], bool] = lambda _: False
    #: The resources to want where no expectations name any.
    implied: list[str] = field(default_factory=list)
    #: True for what no spec can ask for: `implied` is then wanted beside what expectations name.
    is_always_counted: bool = False
    #: How many of a resource its own objects call for, where no expectation gives a count.
    at_least: Callable[[str], int] = lambda _: 0
    #: The pod whose log explains a wrong count.
    plugin_pod: Callable[[], Obj | None] = lambda: None
    #: A cause of a wrong count that is known without that log.
    explain_count: Callable[[Obj], LinkResult | None] = lambda _: None
    #: Why its plugin may advertise none at all.
    empty_reason: Reason = devices.NOT_ADVERTISED
    #: The PCI ids that it puts on vfio-pci.
    vfio_ids: list[str] = field(default_factory=list)
    #: False in a mode whose GPUs are no extended resources that we can count.
    is_counted: bool = True
    #: The DRA driver whose devices it counts itself.
    dra_driver: str = ""
    counts: list[Link] = field(default_factory=list)
    #: The links that follow the resource counts.
    closing: list[Link] = field(default_factory=list)

    def can_follow_from(self, other: "Track") -> bool:
        is_own = (other.role, other.name) == (self.role, self.name)
        return is_own or other.role in (Role.OPERATORS, Role.HOST, *self.after)


@lru_cache(maxsize=1024)
def _ready(link: str, message: str) -> Check:
    return common.PROVED.check(link, message)


def to_check(context: Context, link: str, finding: LinkResult, node: str = "") -> Check:
    if finding.is_proof:
        return _ready(link, finding.message)
    reason = finding.told_to(context.has_spec)
    check = reason.check(link, finding.message, **{"node": node} | finding.names)
    if began := onset(context, finding, node):
        check = check.model_copy(update={"since": began})
    if finding.reason.step is None:
        return check
    if finding.since is None:
        return check.model_copy(update={"state": State.NOT_READY})
    allowed = context.expectations.deadline(finding.reason.step)
    if context.is_within(finding.reason.step, finding.since):
        return check.model_copy(update={"deadline": finding.since + allowed})
    message = f"{check.message} (overdue: allowed {format_duration(allowed)})"
    return check.model_copy(update={"state": State.NOT_READY, "message": message})


def fold(check: Check, cause: Check) -> Check:
    """A symptom is never worse than its cause: a node is not NotReady for being in a reboot."""
    milder = min(check, cause, key=lambda c: SEVERITY[c.state])
    update = {"caused_by": cause.check, "state": milder.state, "deadline": milder.deadline}
    return check.model_copy(update=update | {"since": check.since or cause.since})


def run_link(
    context: Context, name: str, link: Callable[[], LinkResult | None]
) -> LinkResult | None:
    """Knowing less never looks better: only a failure stands on a list that failed to be read."""
    finding, gaps = context.snapshot.apart(partial(conclude, link))
    if not gaps or (finding and not _is_tolerable(context, finding)):
        return finding
    if failed := next((gap for gap in gaps if gap.has_failed), None):
        return inconclusive(failed)
    for gap in gaps:
        message = (
            f"{name} is judged without {gap.kind.resource}, of which the dump holds no whole list"
        )
        context.cannot_see(common.NOT_COLLECTED, message)
    return finding


def _is_tolerable(context: Context, finding: LinkResult) -> bool:
    """Whether it leaves a node Ready or Progressing."""
    step = finding.reason.step
    if step is not None:
        return context.is_within(step, finding.since)
    return finding.is_proof or finding.reason.effect is Effect.WARNING
