"""The links of a DRA driver, after its kubelet plugin: slices, classes, and the count.

The plugin's own link comes first, since the kubelet wipes a slice only some time after its plugin.
A plugin that restarts in that time writes nothing, so a slice may be older than its pod.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from gitops.catalog import cards
from gitops.catalog.vendors import DRA_DRIVERS
from gitops.contracts.reasons import Reason, common, devices
from gitops.contracts.reasons import dra as reasons
from gitops.judge import nfd, timestamps
from gitops.judge.chain import Link
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands.daemon_sets import OperandRef, pod_of
from gitops.judge.operands.pods import is_working, pod_names
from gitops.judge.results import LinkResult, Subject, found, proved
from gitops.kube import kinds
from gitops.kube.device_selectors import Device, all_hold, selects
from gitops.kube.fields import MalformedError, Obj, dig, items, mapping, text
from gitops.kube.objects import is_terminating, key_of, name_of, owner_of, uid_of
from gitops.kube.quoting import some
from gitops.kube.selectors import describe_taint
from gitops.kube.units import parse_time
from gitops.stack import dra
from gitops.stack.dra import Pool

_NAMED = 4


def _slices_by_node(context: Context) -> dict[tuple[str, str], list[Obj]]:
    by_node: dict[tuple[str, str], list[Obj]] = {}
    for each in context.snapshot.all(kinds.RESOURCE_SLICE):
        # One unreadable slice is proof for no node, and no obstacle to the others.
        with suppress(MalformedError):
            place = text(each, "spec", "nodeName"), text(each, "spec", "driver")
            by_node.setdefault(place, []).append(each)
    return by_node


def pools_on(context: Context, node: str, driver: str) -> list[Pool]:
    return dra.pools_of(context.entry((node, driver), _slices_by_node) or ())


def devices_on(context: Context, node: str, driver: str) -> list[Device]:
    """All that a driver publishes. Of a GPU vendor's driver, each GPU once."""
    published = [device for pool in pools_on(context, node, driver) for device in pool.devices]
    vendor = DRA_DRIVERS.get(driver)
    return dra.gpus_among(vendor.dra, published) if vendor and vendor.dra else published


def _booted_by(context: Context, node: JudgedNode) -> datetime | None:
    """A moment of this boot. The node is also Ready anew after it was only out of reach."""
    starts = (
        parse_time(dig(status, "state", "running", "startedAt"))
        for pod in filter(is_working, context.snapshot.unnoted.pods_on(node.name))
        for status in items(pod, "status", "containerStatuses")
    )
    return min(filter(None, (node.since, *starts)), default=None)


def _is_stale(context: Context, node: JudgedNode, resource_slice: Obj) -> bool:
    owner, written = owner_of(resource_slice), timestamps.changed(resource_slice)
    if owner.get("kind") == kinds.NODE.name and text(owner, "uid") != uid_of(node.obj):
        return True
    if written and node.since and written >= node.since:
        return False
    booted = _booted_by(context, node)
    return not (written and booted and written >= booted)


def _classes(context: Context) -> list[Obj]:
    return [c for c in context.snapshot.all(kinds.DEVICE_CLASS) if not is_terminating(c)]


def _rule_takes(context: Context, rule: Obj, device: Device) -> bool | None:
    selector = dig(rule, "spec", "deviceSelector")
    own = {"driver": device.driver, "pool": device.pool, "device": device.name}
    if selector is None or any(text(selector, key) not in ("", own[key]) for key in own):
        return False
    answers = [selects(selector, device)]
    if name := text(selector, "deviceClassName"):
        named = context.snapshot.get(kinds.DEVICE_CLASS, name)
        answers.append(named is not None and selects(mapping(named, "spec"), device))
    return all_hold(answers)


@dataclass(frozen=True)
class Published:
    """What one DRA driver offers of one node."""

    context: Context
    node: JudgedNode
    driver: str
    plugin: OperandRef

    def links(self) -> list[Link]:
        return [("Slices", self._slices), ("DeviceClass", self._device_classes)]

    def _devices(self) -> list[Device]:
        return devices_on(self.context, self.node.name, self.driver)

    def _of_plugin(self, reason: Reason, message: str) -> LinkResult:
        pod = pod_of(self.context, self.node, self.plugin)
        names = {"namespace": self.plugin.namespace, "pod": f"daemonset/{self.plugin.name}"}
        since = timestamps.latest(timestamps.transition(pod, "Ready"), self.node.since)
        since = since if reason.step else None
        if pod:
            return found(reason, message, since, **pod_names(pod))
        # With no pod, there is no container to name.
        return found(reason, message, since, **names).advising(reasons.PLUGIN_LOGS)

    def _problem(self) -> LinkResult | None:
        context, driver = self.context, self.driver
        if not context.snapshot.serves(kinds.RESOURCE_SLICE):
            return found(reasons.DRA_NOT_SERVED, "the cluster has no API for ResourceSlices")
        if not (pools := pools_on(context, self.node.name, driver)):
            return self._of_plugin(reasons.SLICES_MISSING, f"{driver} has no ResourceSlice here")
        for pool in pools:
            if stale := [each for each in pool.slices if _is_stale(context, self.node, each)]:
                message = f"{key_of(stale[0])} is not of this boot"
                return self._of_plugin(reasons.SLICES_STALE, message)
            if defect := pool.defect:
                message = f"{driver}: generation {pool.generation} of pool {pool.name} {defect}"
                written = timestamps.latest(*map(timestamps.changed, pool.slices))
                return found(reasons.POOL_INCOMPLETE, message, written)
        if not self._devices():
            return self._of_plugin(devices.NOT_ADVERTISED, f"{driver}: its slices hold no device")
        return None

    def _slices(self) -> LinkResult:
        return self._problem() or proved(f"{self.driver} has published a whole pool in this boot")

    def _device_classes(self) -> LinkResult | None:
        classes = sorted(self.context.once(_classes), key=lambda c: name_of(c) != self.driver)
        selecting: set[str] = set()
        unselected: list[str] = []
        unsure: set[str] = set()
        for device in self._devices():
            undecided = set()
            for each in classes:
                if answer := selects(mapping(each, "spec"), device):
                    selecting.add(name_of(each))
                    break
                undecided.update([name_of(each)] if answer is None else [])
            else:
                unsure |= undecided
                unselected += [] if undecided else [device.name]
        if unselected:
            message = f"no DeviceClass selects {some(unselected, _NAMED)} of {self.driver}"
            return found(reasons.DEVICE_CLASS_MISSING, message).about(Subject(resource=self.driver))
        if unsure:
            message = f"only {some(sorted(unsure), _NAMED)} may select the devices of {self.driver}"
            return found(reasons.SELECTOR_NOT_EVALUATED, message)
        names = some(sorted(selecting), _NAMED)
        return proved(f"{names} selects the devices of {self.driver}") if selecting else None

    def _taints(self, held: list[Device]) -> Iterator[tuple[Device, str, bool | None]]:
        """Each taint that may bar a device, in words, and whether it does."""
        rules = self.context.snapshot.known(kinds.DEVICE_TAINT_RULE)
        for device in held:
            for taint in filter(dra.bars_claims, items(device.fields, "taints")):
                yield device, describe_taint(taint), True
            for rule in rules:
                if dra.bars_claims(taint := mapping(rule, "spec", "taint")):
                    words = f"{describe_taint(taint)} by {key_of(rule)}"
                    yield device, words, _rule_takes(self.context, rule, device)

    def _cards_seen(self, held: list[Device]) -> int:
        """How many NFD saw last, where each is one device. A slice shows none that it lacks."""
        vendor, seen = DRA_DRIVERS[self.driver], nfd.features(self.context, self.node)
        assert vendor.dra
        if any(dra.device_type(d) != vendor.dra.whole_type for d in held):
            return 0
        ids = (pci_id.partition(":")[2] for pci_id in seen.of_vendor(vendor.pci_id))
        known = (id_ for id_ in ids if cards.with_device(vendor.pci_id, id_))
        return seen.count(f"{vendor.pci_id}:{id_}" for id_ in known)

    def _parts_for_cards(self, held: list[Device], wanted: int) -> list[str]:
        """The partitions, where the group expects one device a card. A GPU keeps its MIG mode."""
        vendor = DRA_DRIVERS[self.driver]
        assert vendor.dra
        stated = self.node.group.devices.items()
        if wanted != sum(n or 0 for ids, n in stated if ids.lower().startswith(vendor.pci_id)):
            return []
        return [d.name for d in held if dra.device_type(d) not in (None, vendor.dra.whole_type)]

    def count(self) -> LinkResult | None:
        """Gives nothing where the Slices link has failed, which leaves nothing to count."""
        if self._problem():
            return None
        held, wanted = self._devices(), self.node.group.resources.get(self.driver)
        if wanted is None:
            wanted = max(len(held), self._cards_seen(held))
        taints = list(self._taints(held))
        barred = {(device.pool, device.name): words for device, words, bars in taints if bars}
        message = f"{self.driver}: {len(held) - len(barred)} allocatable, {wanted} expected"
        subject = Subject(resource=self.driver, count=wanted)
        if barred:
            said = some([f"{name} has {words}" for (_, name), words in barred.items()], _NAMED)
            finding = found(reasons.DEVICE_TAINTED, f"{message}: {said}")
            return finding.about(Subject(resource=self.driver, said=said))
        if len(held) != wanted:
            finding = self._of_plugin(devices.COUNT_MISMATCH, message).about(subject)
            is_stated = self.driver in self.node.group.resources
            return finding if is_stated else nfd.as_reported(self.context, self.node, finding)
        if parts := self._parts_for_cards(held, wanted):
            message = f"{self.driver}: {wanted - len(parts)} whole GPUs, {wanted} expected"
            message += f". Partitions: {some(parts, _NAMED)}"
            return self._of_plugin(devices.COUNT_MISMATCH, message).about(subject)
        if unsure := next((words for _, words, bars in taints if bars is None), ""):
            return found(reasons.SELECTOR_NOT_EVALUATED, f"a device may have {unsure}")
        self.context.cannot_see(common.WORKLOAD_NOT_RUN)
        return proved(f"{self.driver}: {wanted} allocatable")


def still_published(context: Context, node: JudgedNode) -> Iterator[str]:
    """What a node of an absent group still offers of the drivers that the group had."""
    for driver in filter(DRA_DRIVERS.__contains__, node.group.resources):
        if held := devices_on(context, node.name, driver):
            yield f"{len(held)} {driver}"
