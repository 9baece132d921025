"""Turns the selectors of an adopted spec into groups that say what each node holds.

A node may be in only one of those, so selectors that overlap are merged where one group can say
both, and are otherwise dissolved.
"""

from dataclasses import dataclass, field

from gitops.catalog import openshift
from gitops.catalog.modes import Mode
from gitops.errors import BadInputError
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping
from gitops.kube.objects import labels_of, name_of
from gitops.kube.quoting import some
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import Snapshot
from gitops.onboard.draft import fresh_name
from gitops.onboard.init.first_group import first_group
from gitops.onboard.init.survey import LikeNodes, like_nodes
from gitops.onboard.spec_text import in_field_order
from gitops.onboard.vendors import vendor_readers
from gitops.render.parts import given
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu
from gitops.spec.models.groups import NodeGroup
from gitops.stack.desired import Desired
from gitops.stack.known_components import BY_OPERATOR

_MEMBERSHIP = ("nodes", "selector", "minNodes", "nodeLabels")
_CARD = ("model", "vendor", "deviceIds", "vfDeviceId", "guest", "count")
_NAMED = 3


@dataclass
class Regrouped:
    groups: dict[str, Obj] = field(default_factory=dict)
    #: What the cluster did not tell.
    open_points: list[str] = field(default_factory=list)


class _Regrouping:
    def __init__(self, data: Obj, spec: Cluster, built: Desired, snapshot: Snapshot) -> None:
        self._spec, self._built, self._snapshot = spec, built, snapshot
        self._old: dict[str, Obj] = mapping(data, "nodeGroups")
        nodes = snapshot.all(kinds.NODE)
        self._members = {
            name: set(group.nodes or ())
            or {name_of(n) for n in nodes if has_labels(group.selector or {}, labels_of(n))}
            for name, group in spec.node_groups.items()
        }
        #: The old groups that a new one stands for.
        self._used: set[str] = set()
        self._taken: set[str] = set()
        self.result = Regrouped()

    def _owner(self, like: LikeNodes, node: str) -> str:
        """The old group whose object gives this node its GPU driver, if one does."""
        vendor_id = like.hardware.gpus[0].vendor_id
        owners = (
            name
            for name, group in self._spec.groups.items()
            if group.gpu and group.gpu.card.vendor_id == vendor_id and node in self._members[name]
        )
        return next(owners, "")

    def add_gpu_nodes(self) -> None:
        parts: list[tuple[str, LikeNodes]] = []
        for like in like_nodes(self._snapshot):
            by_owner: dict[str, list[Obj]] = {}
            for node in sorted(like.nodes, key=name_of):
                by_owner.setdefault(self._owner(like, name_of(node)), []).append(node)
            parts += [
                (o, LikeNodes(like.hardware, like.pool, nodes)) for o, nodes in by_owner.items()
            ]
        for owner, like in sorted(
            parts, key=lambda part: (-len(part[1].nodes), name_of(part[1].nodes[0]))
        ):
            self._add(owner, like)

    def _is_served(self, like: LikeNodes, seen: Obj) -> bool:
        """Whether Git gives these cards to anybody, with no object that selects them."""
        operator = vendor_readers()[like.hardware.gpus[0].vendor_id].names.operator
        is_passed = mapping(seen, "gpu").get("mode", Mode.CONTAINER) != Mode.CONTAINER
        return is_passed or bool(self._built.of(*BY_OPERATOR[operator].singletons))

    def _add(self, owner: str, like: LikeNodes) -> None:
        seen, _ = first_group(self._snapshot, like)
        nodes, old = seen["nodes"], self._old.get(owner, {})
        if not (owner or self._is_served(like, seen)):
            self.result.open_points.append(f"no manifest serves the GPUs of {some(nodes, _NAMED)}")
            return
        if "gpu" not in seen:
            raise BadInputError(f"the cluster does not tell which card {some(nodes, _NAMED)} holds")
        gpu = self._gpu(like, seen["gpu"], mapping(old, "gpu"))
        is_first = bool(owner) and owner not in self._used
        taken = {*self._old, *self.result.groups}
        name = owner if is_first else fresh_name(gpu.get("model", "gpu"), taken)
        group = {"nodes": nodes} | given(
            pool=seen.get("pool"), tolerateTaints=seen.get("tolerateTaints")
        )
        group |= {k: v for k, v in old.items() if k not in (*_MEMBERSHIP, "pool")} | {"gpu": gpu}
        if gpu.get("mode", Mode.CONTAINER) != Mode.CONTAINER:
            group |= given(cpu=seen.get("cpu")) | {"pool": like.pool}
        if self._spec.openshift.topology != "standard":
            group.pop("pool", None)
        if self._spec.openshift.is_hosted:
            group |= given(pool=old.get("pool"))
        self._used.add(owner)
        self._taken.update(nodes)
        selector = self._merge_others(group, set(nodes), like.pool)
        # A layout is chosen by a label, which NFD can give only to nodes that are listed.
        can_split = Gpu.model_validate({k: gpu[k] for k in _CARD if k in gpu}).card.mig
        # A pool keeps its members: one that went by the driver's labels would lose nodes with them.
        has_own_pool = like.pool in self._used - {owner} and "pool" not in self._old[like.pool]
        if not (selector or can_split or has_own_pool) and self._members.get(owner) == set(nodes):
            selector = old.get("selector", {})
        if old.get("selector", selector) != selector:
            gpu["selector"] = old["selector"]
        if selector:
            del group["nodes"]
            group = _selecting(selector, len(nodes)) | {"nodeLabels": "admin"} | group
        if "count" not in gpu:
            self.result.open_points.append(f"the cluster does not tell the gpu.count of {name}")
        self.result.groups[name] = in_field_order(NodeGroup, group)

    def _gpu(self, like: LikeNodes, seen: Obj, old: Obj) -> Obj:
        card = {key: value for key, value in seen.items() if key in _CARD}
        if old:
            use = {key: value for key, value in old.items() if key not in _CARD}
            card |= (
                {"vfDeviceId": old["vfDeviceId"]}
                if {"vfDeviceId", "deviceIds"} <= {*old, *card}
                else {}
            )
        else:
            is_passed = seen.get("mode", Mode.CONTAINER) != Mode.CONTAINER
            use = {
                k: seen[k]
                for k in ("mode", "resourceName", "devicePlugin")
                if is_passed and k in seen
            }
        reader = vendor_readers()[like.hardware.gpus[0].vendor_id]
        if use.get("mode", Mode.CONTAINER) != Mode.CONTAINER:
            return card | use
        return reader.sharing_on(self._built, labels_of(like.nodes[0]), card) | use

    def _merge_others(self, group: Obj, nodes: set[str], pool: str) -> Obj:
        """Takes in the groups with no GPU that fit. Gives the selector that one of them needs."""
        selector: Obj = {}
        for name, old in self._old.items():
            if name in self._used or "gpu" in old or not self._members[name] & nodes:
                continue
            rest = {key: value for key, value in old.items() if key not in _MEMBERSHIP}
            devices = mapping(rest, "hostDevices").keys() - {group["gpu"].get("resourceName")}
            if not devices:
                rest.pop("hostDevices", None)
            # A MachineConfig goes by its pool, and a permitted device is the whole cluster's.
            is_for_pool = rest.keys() <= {"host", "pool"} and rest.get("pool") == pool
            is_alike = self._members[name] == nodes and selector in ({}, old.get("selector", {}))
            if not (is_for_pool or is_alike):
                continue
            if not is_for_pool:
                selector = old.get("selector", {})
            if "pool" not in rest:
                group.pop("pool", None)
            elif rest["pool"] == openshift.WORKER_POOL and "host" not in rest:
                del rest["pool"]
            group.update(_merged(group, rest))
            self._used.add(name)
        return selector

    def add_other_groups(self) -> None:
        """Those with no GPU, or with no node. Of two that overlap, the smaller stays."""
        for name in sorted(self._old.keys() - self._used, key=lambda n: (len(self._members[n]), n)):
            old, members = self._old[name], self._members[name]
            if members & self._taken and "gpu" not in old:
                continue
            if (gpu := self._spec.node_groups[name].gpu) and not gpu.card.ids:
                hint = "give it a gpu.model, or remove it"
                raise BadInputError(f"group {name} selects no node with such a GPU: {hint}")
            self._taken |= members
            counted = _selecting(old["selector"], len(members)) if "selector" in old else {}
            self.result.groups[name] = counted | old


def _selecting(selector: Obj, count: int) -> Obj:
    return {"selector": selector} | ({} if count == 1 else {"minNodes": count})


def _merged(first: Obj, second: Obj) -> Obj:
    both = (key for key in first.keys() & second.keys() if isinstance(first[key], dict))
    return first | second | {key: _merged(first[key], second[key]) for key in both}


def regrouped(data: Obj, spec: Cluster, built: Desired, snapshot: Snapshot) -> Regrouped:
    """Raises BadInputError where the cluster does not tell enough."""
    regrouping = _Regrouping(data, spec, built, snapshot)
    regrouping.add_gpu_nodes()
    if not regrouping.result.groups:
        raise BadInputError("no node shows a GPU that the manifests serve")
    regrouping.add_other_groups()
    return regrouping.result
