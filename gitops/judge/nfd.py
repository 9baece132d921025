"""What NFD sees in a node: its PCI devices and its loaded modules."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from gitops.catalog import charts, nfd
from gitops.catalog.channels import release_named
from gitops.contracts.reasons import devices, drivers
from gitops.contracts.reasons import host as reasons
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.pods import is_working
from gitops.judge.results import LinkResult, found
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import namespace_of, owner_of
from gitops.kube.quoting import some
from gitops.kube.selectors import describe
from gitops.kube.snapshot import UnreadError
from gitops.stack.charts import is_labelled, nfd_workers
from gitops.stack.cluster_version import version_in
from gitops.stack.needs import nfd_namespace

_UPSTREAM_GROUP_FROM = (4, 19)


@dataclass(frozen=True)
class Features:
    """What NFD reports, or empty where that cannot be trusted.

    It adds to proof and replaces none.
    """

    devices: Counter[str] = field(default_factory=Counter)
    modules: frozenset[str] = frozenset()
    has_iommu: bool = False
    #: The PCI class of each device, where that is reported.
    classes: dict[str, str] = field(default_factory=dict)
    #: The names of its physical network interfaces.
    ports: frozenset[str] = frozenset()
    #: False where the worker has stopped since. The object outlives it, and has no heartbeat.
    is_current: bool = True

    def count(self, pci_ids: Iterable[str]) -> int:
        return sum(self.devices[pci_id.lower()] for pci_id in pci_ids)

    def of_vendor(self, vendor: str) -> list[str]:
        return sorted(pci_id for pci_id in self.devices if pci_id.startswith(f"{vendor}:"))

    def instead_of(self, pci_id: str) -> str:
        """A clause with the devices that the node has of the same vendor, if it has any."""
        others = self.of_vendor(pci_id.partition(":")[0].lower())
        return f"; the node has {some(others, 4)}" if others else ""


def home(context: Context) -> str:
    daemon_set = context.once(chart_workers)[:1]
    return next(map(namespace_of, daemon_set), "") or nfd_namespace(context.stack)


def chart_workers(context: Context) -> list[Obj]:
    daemon_sets = context.snapshot.unnoted.known(kinds.DAEMON_SET) if context.may_be_plain else []
    return nfd_workers(daemon_sets)


def workers(context: Context) -> Obj | None:
    """The DaemonSet of NFD's workers, if it was read. It explains, and never proves."""
    own = context.snapshot.unnoted.peek(kinds.DAEMON_SET, nfd.WORKER_DAEMON_SET, context.once(home))
    return own or next(iter(context.once(chart_workers)), None)


def _is_worker(pod: Obj) -> bool:
    return owner_of(pod).get("name") == nfd.WORKER_DAEMON_SET or is_labelled(pod, charts.NFD_WORKER)


def _uses_upstream_group(context: Context) -> bool:
    """Whether NFD writes to its upstream API group. After an upgrade the other goes stale."""
    release = release_named(version_in(context.snapshot.peek(kinds.CLUSTER_VERSION, "version")))
    return not release or release >= _UPSTREAM_GROUP_FROM


def worker_of(context: Context, node: JudgedNode) -> Obj | None:
    pods = context.snapshot.pods_on(node.name, context.once(home))
    return max(filter(_is_worker, pods), key=is_working, default=None)


def missing_worker(context: Context, node: JudgedNode) -> LinkResult | None:
    namespace, worker = context.once(home), worker_of(context, node)
    if worker and is_working(worker):
        return None
    if not (worker or context.once(workers) or _report(context, node, namespace)):
        return None
    # Where pods were not read, no worker is known to be missing.
    with suppress(UnreadError):
        by_label = describe(charts.NFD) if context.once(chart_workers) else ""
        context.snapshot.require(kinds.POD, namespace, by_label)
        message = f"the NFD worker is {'down' if worker else 'missing'}"
        return found(reasons.DISCOVERY_DOWN, message, namespace=namespace)
    return None


def _report(context: Context, node: JudgedNode, namespace: str) -> Obj | None:
    both = (kinds.UPSTREAM_NODE_FEATURE, kinds.NODE_FEATURE)
    reports = [
        report for kind in both if (report := context.snapshot.peek(kind, node.name, namespace))
    ]
    if len(reports) > 1:
        return reports[0 if context.once(_uses_upstream_group) else 1]
    return next(iter(reports), None)


def report_of(context: Context, node: JudgedNode) -> Obj | None:
    """The node's NodeFeature."""
    return _report(context, node, context.once(home))


def _read_features(context: Context, name: str) -> Features:
    node = JudgedNode(name, context.snapshot.unnoted.peek(kinds.NODE, name) or {})
    worker = worker_of(context, node)
    namespace = namespace_of(worker) if worker else context.once(home)
    reported = mapping(_report(context, node, namespace), "spec", "features")
    is_up = worker is not None and is_working(worker)
    if not (reported and is_up):
        context.cannot_see(reasons.NO_FEATURES)
        stopped = timestamps.transition(worker, "Ready")
        is_from_another_boot = stopped and node.since and stopped <= node.since
        last = _features_in(reported) if reported and not is_from_another_boot else Features()
        return replace(last, is_current=False)
    return context.once(_features_of_all_like, _SameObject(reported))


@dataclass(frozen=True)
class _SameObject:
    """Like machines share one report in memory, which its identity finds at no cost."""

    obj: Obj

    def __hash__(self) -> int:
        return id(self.obj)


def _features_of_all_like(_: Context, report: _SameObject) -> Features:
    return _features_in(report.obj)


def _features_in(reported: Obj) -> Features:
    functions = [
        mapping(e, "attributes") for e in items(reported, "instances", nfd.PCI_FEATURE, "elements")
    ]
    pci_ids = [f"{function.get('vendor')}:{function.get('device')}" for function in functions]
    ports = items(reported, "instances", "network.device", "elements")
    return Features(
        Counter(pci_ids),
        frozenset(mapping(reported, "flags", nfd.MODULES_FEATURE, "elements")),
        any("iommu_group/type" in function for function in functions),
        {id_: str(f["class"]) for id_, f in zip(pci_ids, functions, strict=True) if "class" in f},
        frozenset(filter(None, (text(port, "attributes", "name") for port in ports))),
    )


def features(context: Context, node: JudgedNode) -> Features:
    return context.once(_read_features, node.name)


def as_reported(context: Context, node: JudgedNode, finding: LinkResult) -> LinkResult:
    """A shortfall in the last report of a worker that has stopped is neither proved nor mended."""
    if features(context, node).is_current:
        return finding
    message = f"{finding.message}, as of its last report"
    return found(reasons.FEATURES_STALE, message, namespace=context.once(home))


def missing_devices(
    context: Context, node: JudgedNode, pci_ids: list[str], since: datetime | None
) -> LinkResult | None:
    """A finding if NFD sees none of these devices, which are to go on vfio-pci."""
    seen = features(context, node)
    if seen.devices and pci_ids and not seen.count(pci_ids):
        message = f"NFD sees no {', '.join(pci_ids)}{seen.instead_of(pci_ids[0])}"
        return as_reported(context, node, found(devices.VFIO_NOT_BOUND, message, since))
    return None


def missing_modules(
    context: Context, node: JudgedNode, modules: Iterable[str], since: datetime | None
) -> LinkResult | None:
    loaded = features(context, node).modules
    if loaded and (absent := [module for module in modules if module not in loaded]):
        message = f"NFD does not see {', '.join(absent)} loaded"
        return as_reported(context, node, found(drivers.MODULE_GONE, message, since))
    return None


def missing_vendor(context: Context, node: JudgedNode, vendor: str) -> LinkResult | None:
    """A label can outlive the card, and no wait brings a label for a card that is not there."""
    seen = features(context, node).devices
    if seen and not any(pci_id.startswith(f"{vendor}:") for pci_id in seen):
        message = f"NFD sees no PCI device of the vendor {vendor}"
        return as_reported(context, node, found(reasons.DEVICES_DIFFER, message))
    return None
