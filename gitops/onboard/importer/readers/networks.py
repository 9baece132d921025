"""Secondary networks, with their addresses."""

import ipaddress
from contextlib import suppress

from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import block, blocks, parsed, word, words
from gitops.onboard.draft import Draft, fresh_name
from gitops.render.networks import KINDS
from gitops.render.parts import given


def _exclusions(pool: Obj) -> list[str]:
    found: list[str] = []
    for span in blocks(pool, "exclusions"):
        with suppress(ValueError, TypeError):
            ends = (ipaddress.ip_address(word(span, end)) for end in ("startIP", "endIP"))
            found += map(str, ipaddress.summarize_address_range(*ends))
    return found


def _addresses(draft: Draft, name: str, ipam: Obj) -> Obj:
    if ipam.get("type") == "whereabouts":
        return given(
            range=word(ipam, "range"), gateway=word(ipam, "gateway"), exclude=words(ipam, "exclude")
        )
    pools = (p for p in draft.unclaimed(kinds.IP_POOL) if name_of(p) == ipam.get("poolName"))
    if (pool := next(pools, None)) is None:
        return {}
    draft.claim(kinds.IP_POOL, name, pool)
    spec = block(pool, "spec")
    return given(
        ipam="nv-ipam",
        range=word(spec, "subnet"),
        gateway=word(spec, "gateway"),
        exclude=_exclusions(spec),
        perNodeBlockSize=spec.get("perNodeBlockSize"),
    )


def read_networks(draft: Draft) -> None:
    for type_, kind in KINDS.items():
        for obj in draft.given.of(kind):
            name, spec = fresh_name(name_of(obj), draft.networks), block(obj, "spec")
            draft.claim(kind, name, obj)
            draft.networks[name] = given(
                type=type_,
                namespace=word(spec, "networkNamespace"),
                interface=word(spec, "master"),
                resource=word(spec, "resourceName"),
                mode=word(spec, "mode"),
                mtu=spec.get("mtu"),
                vlan=spec.get("vlan"),
            ) | _addresses(draft, name, parsed(spec, "ipam"))
