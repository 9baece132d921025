"""Secondary networks, with their addresses."""

import ipaddress
from contextlib import suppress

from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import embedded_or_empty
from gitops.onboard.draft import Draft, fresh_name
from gitops.render.networks import KINDS
from gitops.render.parts import given


def _exclusions(pool: Obj) -> list[str]:
    found: list[str] = []
    for span in items(pool, "exclusions"):
        with suppress(ValueError, TypeError):
            ends = (ipaddress.ip_address(text(span, end)) for end in ("startIP", "endIP"))
            found += map(str, ipaddress.summarize_address_range(*ends))
    return found


def _addresses(draft: Draft, name: str, ipam: Obj) -> Obj:
    if ipam.get("type") == "whereabouts":
        routes = [given(dst=text(r, "dst"), gw=text(r, "gw")) for r in items(ipam, "routes")]
        routers = {f"{r['gw']}/{bits}" for r in routes if "gw" in r for bits in (32, 128)}
        return given(
            range=text(ipam, "range"),
            gateway=text(ipam, "gateway"),
            routes=routes,
            exclude=[part for part in strings(ipam, "exclude") if part not in routers],
        )
    pools = (p for p in draft.unclaimed(kinds.IP_POOL) if name_of(p) == ipam.get("poolName"))
    if (pool := next(pools, None)) is None:
        return {}
    draft.claim(kinds.IP_POOL, name, pool)
    spec = mapping(pool, "spec")
    return given(
        ipam="nv-ipam",
        range=text(spec, "subnet"),
        gateway=text(spec, "gateway"),
        routes=[{"dst": text(route, "dst")} for route in items(spec, "routes")],
        exclude=_exclusions(spec),
        perNodeBlockSize=spec.get("perNodeBlockSize"),
    )


def _read_network(draft: Draft, type_: str, obj: Obj) -> None:
    name, spec = fresh_name(name_of(obj), draft.networks), mapping(obj, "spec")
    draft.claim(KINDS[type_], name, obj)
    draft.networks[name] = given(
        type=type_,
        namespace=text(spec, "networkNamespace"),
        interface=text(spec, "master"),
        resource=text(spec, "resourceName"),
        mode=text(spec, "mode"),
        mtu=spec.get("mtu"),
        vlan=spec.get("vlan"),
    ) | _addresses(draft, name, embedded_or_empty(spec, "ipam"))


def read_networks(draft: Draft) -> None:
    for type_, kind in KINDS.items():
        for obj in draft.given.of(kind):
            with draft.attempt():
                _read_network(draft, type_, obj)
