"""A broken link, with all that a rule may look at to explain it.

Nothing here proves a state, so no look is held against the link. A rule that concludes from an
absence asks `lacks`, which is false where the list was not read.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from gitops.catalog import cards
from gitops.catalog.cards import Card
from gitops.catalog.vendors import BY_PCI_ID
from gitops.judge import nfd
from gitops.judge.components.host import pools
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.operands import containers
from gitops.judge.operands.pods import pod_names, way_to_look
from gitops.judge.results import LinkResult, Subject
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import (
    condition,
    is_terminating,
    key_of,
    labels_of,
    name_of,
    namespace_of,
    owner_of,
    uid_of,
)
from gitops.kube.quoting import shell_word
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.stack.components import Placement
from gitops.stack.desired import is_rendered
from gitops.stack.machine_configs import HostConfig

_P = TypeVar("_P", bound=Placement)
_MOST_SAID = 5_000
_BEFORE_A_MATCH = 120


def warnings_by_object(context: Context) -> dict[tuple[str, str], list[Obj]]:
    """The events that were read, by their object's kind and name, newest first."""
    by_object: dict[tuple[str, str], list[Obj]] = {}
    events = context.snapshot.unnoted.known(kinds.EVENT)
    for event in sorted(events, key=lambda e: str(e.get("lastTimestamp") or ""), reverse=True):
        place = text(event, "involvedObject", "kind"), text(event, "involvedObject", "name")
        by_object.setdefault(place, []).append(event)
    return by_object


def _is_past(reason: str, pod: Obj) -> bool:
    """An event outlives its cause, so it counts only while the pod is still at that step."""
    if reason in ("Failed", "InspectFailed", "FailedToRetrieveImagePullSecret"):
        return not containers.cannot_pull(pod)
    if reason in ("FailedMount", "FailedCreatePodSandBox", "NetworkNotReady"):
        return not containers.has_started_nothing(pod)
    if reason == "FailedScheduling":
        return bool(text(pod, "spec", "nodeName"))
    if reason in ("FailedKillPod", "FailedPreStopHook"):
        return not is_terminating(pod)
    if reason == "Unhealthy":
        return containers.has_started_nothing(pod) or containers.cannot_pull(pod)
    # The container's state says as much.
    return reason == "BackOff"


def _carried_labels(context: Context) -> set[tuple[str, str]]:
    nodes = context.snapshot.unnoted.known(kinds.NODE)
    return {(key, str(value)) for node in nodes for key, value in labels_of(node).items()}


def logs(pod: Obj, container: str = "") -> str:
    names = pod_names(pod) | ({"container": container} if container else {})
    return command("oc -n {namespace} logs {pod} -c {container}", **names)


def look_at(pod: Obj) -> str:
    return command(way_to_look(pod), **pod_names(pod))


def restart(pod: Obj) -> str:
    return command("oc -n {namespace} delete pod {pod}", **pod_names(pod))


def command(template: str, **names: str) -> str:
    return template.format_map({key: shell_word(name) for key, name in names.items()})


def setting(manifest: Obj, field: str, in_spec: str = "") -> str:
    """Where the reader changes a field: in the spec only if the manifest came from one."""
    if not is_rendered(manifest):
        return f"{field} of {key_of(manifest)}"
    return f"{in_spec} in the spec" if in_spec else f"{field} of {key_of(manifest)} (by a patch)"


@dataclass(frozen=True)
class Case:
    context: Context
    #: For a check of the cluster that concerns no node, one with no name and no labels.
    node: JudgedNode
    link: str
    finding: LinkResult
    placements: Sequence[Placement] = ()

    @property
    def snapshot(self) -> Snapshot:
        return self.context.snapshot.unnoted

    @property
    def subject(self) -> Subject:
        return self.finding.subject

    def of(self, type_: type[_P]) -> _P | None:
        """The object of this type that the link is judged by."""
        fitting = [each for each in self.placements if isinstance(each, type_)]
        named = (each for each in fitting if each.manifest is self.subject.manifest)
        return next(named, next(iter(fitting), None))

    def lacks(self, kind: Kind, name: str, namespace: str) -> bool:
        try:
            return bool(name and namespace) and self.snapshot.get(kind, name, namespace) is None
        except UnreadError:
            return False

    def is_on_other_nodes(self, label: str) -> bool:
        """Whether some node has a label that this one lacks, so that something does give it."""
        wanted = (self.subject.labels or {}).get(label)
        return wanted is not None and (label, wanted) in self.context.once(_carried_labels)

    @cached_property
    def pod(self) -> Obj:
        """The pod that the link names. Empty if it names none."""
        name, namespace = (self.finding.names.get(key, "") for key in ("pod", "namespace"))
        named = self.snapshot.peek(kinds.POD, name, namespace) if name else None
        return self.subject.pod or named or {}

    @cached_property
    def daemon_set(self) -> Obj:
        if self.subject.daemon_set or not self.pod:
            return self.subject.daemon_set or {}
        name = text(owner_of(self.pod), "name")
        return self.snapshot.peek(kinds.DAEMON_SET, name, namespace_of(self.pod)) or {}

    @cached_property
    def owner(self) -> Obj:
        """The manifest that asks for the pod. Empty if none is known."""
        name = text(owner_of(self.daemon_set), "name") if self.daemon_set else ""
        manifests = [each.manifest for each in self.placements]
        owning = (manifest for manifest in manifests if name_of(manifest) == name)
        return next(owning, self.subject.manifest or next(iter(manifests), {}))

    @cached_property
    def failing(self) -> str:
        """The name of the pod's container that runs and fails, if one does."""
        crashed = containers.crashed_container(self.pod) if containers.has_log(self.pod) else None
        return text(crashed, "name")

    @cached_property
    def pod_warnings(self) -> list[Obj]:
        """The events of the pod that can still hold, newest first."""
        if not self.pod:
            return []
        place = kinds.POD.name, name_of(self.pod)
        return [
            event
            for event in self.context.entry(place, warnings_by_object) or ()
            if namespace_of(event) == namespace_of(self.pod)
            and text(event, "involvedObject", "uid") in ("", uid_of(self.pod))
            and not _is_past(text(event, "reason"), self.pod)
        ]

    def events(self, *reasons: str) -> list[str]:
        return [text(e, "message") for e in self.pod_warnings if e.get("reason") in reasons]

    @cached_property
    def awaited(self) -> Obj:
        """Another pod of the node, which fails at the very step at which this one waits."""
        step = "" if self.failing else containers.unfinished_init_container(self.pod)
        others = self.snapshot.pods_on(self.node.name) if step else ()
        failing = (
            pod
            for pod in others
            if namespace_of(pod) == namespace_of(self.pod)
            and name_of(pod) != name_of(self.pod)
            and text(containers.crashed_container(pod), "name") == step
        )
        return next(failing, {}) if not containers.failing_container(self.pod) else {}

    def _said(self) -> Iterator[str]:
        yield self.subject.said
        yield text(self.pod, "status", "message")
        yield text(condition(self.pod, "PodScheduled"), "message")
        for status in containers.statuses_of(self.pod) + containers.statuses_of(self.awaited):
            if not flag(status, "ready"):
                yield text(status, "state", "waiting", "message")
                yield text(containers.last_end(status), "message")
        yield from self.events("Failed", "FailedToRetrieveImagePullSecret")
        yield from self.events("FailedMount", "FailedCreatePodSandBox")[:1]
        yield from self.events("Unhealthy")[:1]

    @cached_property
    def said(self) -> list[str]:
        """The lines in which the kubelet, the runtime, a container or an operator speaks of it."""
        return [line for words in self._said() for line in words[-_MOST_SAID:].splitlines()]

    def search(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.search(pattern, line, re.I) for line in self.said)), None)

    def quote(self, pattern: str) -> str:
        """The first of those lines that matches, or empty."""
        if not (match := self.search(pattern)):
            return ""
        line = match.string
        # Cut between words, so that a credential is whole when it is masked.
        start = line.rfind(" ", 0, max(match.start() - _BEFORE_A_MATCH, 0)) + 1
        return containers.quotable(("…" if start else "") + line[start:])

    @cached_property
    def seen(self) -> nfd.Features:
        """What NFD sees in the node now. Empty where it has no current report."""
        features = nfd.features(self.context, self.node) if self.node.name else nfd.Features()
        return features if features.is_current else nfd.Features()

    @cached_property
    def booted(self) -> HostConfig:
        return pools.running_config(self.context, self.node) or HostConfig()

    def cards(self, vendor: str) -> list[Card]:
        """The node's cards of a PCI vendor that the catalogue has, by NFD or else by a label."""
        devices = (pci_id.partition(":")[2] for pci_id in self.seen.of_vendor(vendor))
        known = [card for device in devices for card in cards.with_device(vendor, device)[:1]]
        names = BY_PCI_ID[vendor]
        product = names.card_in_product(text(self.node.labels, names.product_label))
        named = cards.named(product) if product and not known else []
        return known or (named if len(named) == 1 else [])

    def fill(self, step: str) -> str:
        return command(step, node=self.node.name or "NODE")

    def blacklisting(self, modules: Sequence[str]) -> str:
        where = "under host.blacklistModules in the spec" if self.context.has_spec else ""
        how = where or f"by a MachineConfig with modprobe.blacklist={','.join(modules)}"
        return f"Blacklist {', '.join(modules)} {how}. That reboots the pool"
