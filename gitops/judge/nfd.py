"""What NFD sees in a node: its PCI devices and its loaded modules."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from gitops.catalog import nfd
from gitops.contracts.reasons import devices, drivers
from gitops.contracts.reasons import host as reasons
from gitops.judge import clocks
from gitops.judge.case import Case
from gitops.judge.findings import Finding, found
from gitops.judge.nodes import Node
from gitops.judge.pods import is_working
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, text
from gitops.kube.objects import owner_of
from gitops.kube.snapshot import UnreadError
from gitops.stack.needs import nfd_namespace

_UPSTREAM_GROUP_FROM = (4, 19)


@dataclass(frozen=True)
class Features:
    """Empty where NFD says nothing that can be trusted. They add to proof, and replace none."""

    devices: Counter[str] = field(default_factory=Counter)
    modules: frozenset[str] = frozenset()
    has_iommu: bool = False
    #: False where the worker has stopped since. The object outlives it, and has no heartbeat.
    is_current: bool = True

    def count(self, pci_ids: Iterable[str]) -> int:
        return sum(self.devices[pci_id.lower()] for pci_id in pci_ids)


def home(case: Case) -> str:
    return nfd_namespace(case.stack)


def _uses_upstream_group(case: Case) -> bool:
    """Both groups are served after an upgrade, and the one that is not in use goes stale."""
    version = case.snapshot.peek(kinds.CLUSTER_VERSION, "version")
    release = tuple(map(int, re.findall(r"\d{1,4}", text(version, "status", "desired", "version"))))
    return not release or release >= _UPSTREAM_GROUP_FROM


def worker_of(case: Case, node: Node) -> Obj | None:
    pods = case.snapshot.pods_on(node.name, case.once(home))
    workers = [pod for pod in pods if owner_of(pod).get("name") == nfd.WORKER_DAEMON_SET]
    return max(workers, key=is_working, default=None)


def missing_worker(case: Case, node: Node) -> Finding | None:
    namespace, worker = case.once(home), worker_of(case, node)
    if worker and is_working(worker):
        return None
    runs_elsewhere = case.snapshot.unnoted.peek(kinds.DAEMON_SET, nfd.WORKER_DAEMON_SET, namespace)
    if not (worker or runs_elsewhere or _report(case, node, namespace)):
        return None
    # Where pods were not read, no worker is known to be missing.
    with suppress(UnreadError):
        case.snapshot.require(kinds.POD, namespace)
        message = f"the NFD worker is {'down' if worker else 'missing'}"
        return found(reasons.DISCOVERY_DOWN, message, namespace=namespace)
    return None


def _report(case: Case, node: Node, namespace: str) -> Obj | None:
    both = (kinds.UPSTREAM_NODE_FEATURE, kinds.NODE_FEATURE)
    reports = [
        report for kind in both if (report := case.snapshot.peek(kind, node.name, namespace))
    ]
    if len(reports) > 1:
        return reports[0 if case.once(_uses_upstream_group) else 1]
    return next(iter(reports), None)


def _read_features(case: Case, node: Node) -> Features:
    namespace, worker = case.once(home), worker_of(case, node)
    reported = mapping(_report(case, node, namespace), "spec", "features")
    is_up = worker is not None and is_working(worker)
    if not (reported and is_up):
        case.cannot_see(reasons.NO_FEATURES)
        stopped = clocks.transition(worker, "Ready")
        is_from_another_boot = stopped and node.since and stopped <= node.since
        last = _features_in(reported) if reported and not is_from_another_boot else Features()
        return replace(last, is_current=False)
    # Like machines share one report in memory, and the snapshot keeps it alive.
    known = case.once(_features_by_identity)
    if id(reported) not in known:
        known[id(reported)] = _features_in(reported)
    return known[id(reported)]


def _features_by_identity(_: Case) -> dict[int, Features]:
    return {}


def _features_in(reported: Obj) -> Features:
    functions = [
        mapping(e, "attributes") for e in items(reported, "instances", nfd.PCI_FEATURE, "elements")
    ]
    return Features(
        Counter(f"{function.get('vendor')}:{function.get('device')}" for function in functions),
        frozenset(mapping(reported, "flags", nfd.MODULES_FEATURE, "elements")),
        any("iommu_group/type" in function for function in functions),
    )


def features(case: Case, node: Node) -> Features:
    return case.once(_read_features, node)


def as_reported(case: Case, node: Node, finding: Finding) -> Finding:
    """A shortfall in the last report of a worker that has stopped is neither proved nor mended."""
    if features(case, node).is_current:
        return finding
    message = f"{finding.message}, as of its last report"
    return found(reasons.FEATURES_STALE, message, namespace=case.once(home))


def missing_devices(
    case: Case, node: Node, pci_ids: list[str], since: datetime | None
) -> Finding | None:
    """For the devices that go on vfio-pci."""
    seen = features(case, node)
    if seen.devices and pci_ids and not seen.count(pci_ids):
        message = f"NFD sees no {', '.join(pci_ids)}"
        return as_reported(case, node, found(devices.VFIO_NOT_BOUND, message, since))
    return None


def missing_modules(
    case: Case, node: Node, modules: Iterable[str], since: datetime | None
) -> Finding | None:
    loaded = features(case, node).modules
    if loaded and (absent := [module for module in modules if module not in loaded]):
        message = f"NFD does not see {', '.join(absent)} loaded"
        return as_reported(case, node, found(drivers.MODULE_GONE, message, since))
    return None


def missing_vendor(case: Case, node: Node, vendor: str) -> Finding | None:
    """A label can outlive the card, and no wait brings a label for a card that is not there."""
    seen = features(case, node).devices
    if seen and not any(pci_id.startswith(f"{vendor}:") for pci_id in seen):
        message = f"NFD sees no PCI device of the vendor {vendor}"
        return as_reported(case, node, found(reasons.DEVICES_DIFFER, message))
    return None
