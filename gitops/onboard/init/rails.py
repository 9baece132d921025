"""The rails of like nodes: the ports that SR-IOV's node states, or else NFD, show on each."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from gitops.catalog import rdma
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, number, text, text_or_number
from gitops.kube.objects import name_of
from gitops.kube.snapshot import Snapshot
from gitops.render.parts import given
from gitops.stack.needs import NODE_FEATURE_KINDS

_VFS, _USUAL_MTU = 8, 1500
#: In Mb/s. A slower port is no fabric.
_SLOWEST = 100_000


@dataclass(frozen=True, order=True)
class _Port:
    #: Empty where only NFD has seen it.
    address: str
    name: str
    model: str
    is_infiniband: bool
    #: Zero where the link is down or does not say.
    speed: int
    vfs: int
    mtu: int
    #: The resource under which a policy has it now.
    resource: str = ""


def _count(text_: str) -> int:
    return int(digits) if (digits := text_.partition(" ")[0]).isdecimal() else 0


def _in_state(state: Obj) -> list[_Port]:
    orders = {text(order, "pciAddress"): order for order in items(state, "spec", "interfaces")}
    found = []
    for port in items(state, "status", "interfaces"):
        order = orders.get(address := text(port, "pciAddress"))
        if text(port, "vendor") == rdma.VENDOR_ID:
            vfs = number(order, "numVfs") or min(number(port, "totalvfs") or _VFS, _VFS)
            resource = text(next(iter(items(order, "vfGroups")), None), "resourceName")
            link = text(port, "linkType").lower() == "ib", _count(text(port, "linkSpeed"))
            model, mtu = text(port, "deviceID"), number(port, "mtu")
            found.append(_Port(address, text(port, "name"), model, *link, vfs, mtu, resource))
    return found


def _in_features(feature: Obj) -> list[_Port]:
    """NFD gives a port neither vendor nor address, so only a fast one that has SR-IOV is taken."""
    found = []
    for element in items(feature, "spec", "features", "instances", "network.device", "elements"):
        name = text(element, "attributes", "name")
        speed, total, mtu = (
            _count(text_or_number(element, "attributes", key))
            for key in ("speed", "sriov_totalvfs", "mtu")
        )
        if total and speed >= _SLOWEST:
            found.append(_Port("", name, "", name.startswith("ib"), speed, min(total, _VFS), mtu))
    return found


def _rails(ports: list[_Port]) -> list[_Port]:
    """Those that have a policy, or else the fastest set of two or more like ports."""
    if ordered := [port for port in ports if port.resource]:
        return sorted(ordered)
    alike: dict[tuple[int, str, bool], list[_Port]] = defaultdict(list)
    for port in ports:
        if not 0 < port.speed < _SLOWEST:
            alike[port.speed, port.model, port.is_infiniband].append(port)
    sets = [found for found in alike.values() if len(found) > 1]
    # Rails that are not cabled yet say no speed, and must not lose to the ports that are in use.
    fastest = max((port.speed for port in ports), default=0)
    return sorted(max(sets, key=lambda s: (s[0].speed or fastest, len(s)), default=[]))


def _identity(port: _Port) -> _Port:
    return replace(port, name="" if port.address else port.name, speed=0)


def first_rails(snapshot: Snapshot, nodes: list[Obj], has_nics: bool) -> tuple[Obj, list[str]]:
    """A group's `rdma`, and what is left for its owner to say. Both empty if no rail shows."""
    names = set(map(name_of, nodes))
    states = [s for s in snapshot.known(kinds.SRIOV_NODE_STATE) if name_of(s) in names]
    features = [f for k in NODE_FEATURE_KINDS for f in snapshot.known(k) if name_of(f) in names]
    seen: list[list[_Port]] = []
    modes: set[str] = set()
    with suppress(MalformedError):
        seen = list(filter(None, map(_in_state, states)))
        seen = seen or (list(map(_in_features, features)) if has_nics else [])
        modes = {text(state, "spec", "system", "rdmaMode") for state in states}
    rails = max(map(_rails, seen), key=lambda r: (r[0].speed, len(r)) if r else (-1, 0), default=[])
    if not rails:
        return {}, []
    resources: dict[str, Obj] = {}
    for index, port in enumerate(rails):
        form = "pciAddresses" if port.address else "interfaces"
        entry: Obj = {form: []} | given(
            vfs=port.vfs,
            mtu=port.mtu if port.mtu > _USUAL_MTU else None,
            linkType="ib" if port.is_infiniband else None,
        )
        resources.setdefault(port.resource or f"rail{index}", entry)[form].append(
            port.address or port.name
        )
    points = ["Give each rail an entry under networks, with its range and routes."]
    if rails[0].resource:
        points.append("SR-IOV policies take these ports already. Remove them first, or use import.")
    else:
        points.append("Take out any rail that carries the cluster's own network: a sync resets it.")
    if not all(set(map(_identity, rails)) <= set(map(_identity, ports)) for ports in seen):
        points.append("Not every node shows these rails. Give the others a group of their own.")
    return given(mode=modes.pop() if len(modes) == 1 else None, sriov=resources), points
