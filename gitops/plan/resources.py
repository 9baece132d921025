"""Names that workloads request and that go: extended resources, and secondary networks."""

from gitops.kube import kinds
from gitops.kube.objects import key_of
from gitops.kube.selectors import Labels
from gitops.plan.comparison import Comparison
from gitops.plan.forecast import Impact
from gitops.plan.model import Action
from gitops.plan.nodes.node import PlannedNode
from gitops.plan.revision import Revision


def provided(revision: Revision, node: PlannedNode, labels: Labels) -> set[str]:
    """What a node advertises by the operators' objects, so that a patch counts as the spec does."""
    devices = [":".join(device) for device in node.hardware.devices]
    return {
        name for offer in revision.offers_on(node.name, labels, devices) for name in offer.names
    }


def _expected(revision: Revision, group: str) -> set[str]:
    resources = revision.groups[group].resources if group in revision.groups else {}
    return {name for name, count in resources.items() if count != 0}


def _attachments(revision: Revision) -> set[str]:
    written = map(key_of, revision.desired.of(kinds.NETWORK_ATTACHMENT))
    made = {f"{network.target_namespace}/{network.name}" for network in revision.networks}
    return made | {f"{key.namespace or 'default'}/{key.name}" for key in written}


def _gone(name: str, cause: str) -> Impact:
    return Impact(Action.RESOURCE_REMOVED, f"{name} {cause}", resource=name)


def forecast(change: Comparison) -> None:
    before, after = change.before, change.after
    permitted, still = ({d.resource for d in revision.host_devices} for revision in (before, after))
    forbidden = permitted - still
    located: set[str] = set()
    for node in change.nodes:
        was, now = provided(before, node, node.before), provided(after, node, node.after)
        expected, wanted = _expected(before, node.old_group), _expected(after, node.new_group)
        lost = was - now
        if expected:
            # A NIC plugin offers each name on all its nodes, and finds devices on only some. A DRA
            # driver, whose name has no slash, always has devices.
            lost = {name for name in lost if name in expected or "/" not in name}
        if after.has_expectations:
            lost |= expected - wanted - now
        for name in sorted(lost | (forbidden & (expected | was))):
            cause = "is no longer advertised" if name in lost else "is no longer permitted to VMs"
            change.forecast.add(_gone(name, cause), node)
            located.add(name)
    for name in sorted(forbidden - located):
        change.forecast.add(_gone(name, "is no longer permitted to VMs"))
    for name in sorted(_attachments(before) - _attachments(after)):
        change.forecast.add(_gone(name, "is no longer a network that pods can attach to"))
