"""Why a secondary network cannot be attached, or has no addresses for a node."""

from contextlib import suppress
from ipaddress import ip_network

from gitops.contracts.reasons import networking, symptoms
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, setting
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.kube import kinds
from gitops.kube.fields import items, mapping, number, text
from gitops.kube.objects import key_of
from gitops.kube.selectors import affinity_admits
from gitops.stack.listings import named

rule = Table()
_IPAM = "Mellanox/nvidia-k8s-ipam:README.md"
_NO_ADDRESSES = symptoms.of(networking.NO_ADDRESSES)


@rule(
    "NetworkNamespaceMissing",
    symptoms.of(networking.ATTACHMENT_MISSING),
    "The namespace that is to hold the attachment definition does not exist.",
    sources.SRIOV_TROUBLESHOOTING,
)
def namespace_missing(case: Case) -> Diagnosis | None:
    name = case.finding.names["namespace"]
    case.snapshot.require(kinds.NAMESPACE, "", named(name))
    if name == "default" or case.snapshot.peek(kinds.NAMESPACE, name):
        return None
    step = f"Create the Namespace {name}, or correct the network's spec.networkNamespace"
    return Diagnosis(f"the Namespace {name} does not exist", step)


@rule("IpPoolSkipsNode", _NO_ADDRESSES, "The IP pool's nodeSelector leaves the node out.", _IPAM)
def pool_skips_node(case: Case) -> Diagnosis | None:
    pool = case.subject.manifest
    terms = {
        "requiredDuringSchedulingIgnoredDuringExecution": mapping(pool, "spec", "nodeSelector")
    }
    if not pool or affinity_admits(terms, case.node.name, case.node.labels):
        return None
    evidence = f"the nodeSelector of {key_of(pool)} does not take the node"
    return Diagnosis(evidence, f"Widen {setting(pool, 'spec.nodeSelector')}")


@rule("IpPoolUsedUp", _NO_ADDRESSES, "The IP pool's subnet has no room for another block.", _IPAM)
def pool_used_up(case: Case) -> Diagnosis | None:
    pool = case.subject.manifest
    subnet, size = text(pool, "spec", "subnet"), number(pool, "spec", "perNodeBlockSize")
    given = len(items(pool, "status", "allocations"))
    with suppress(ValueError):
        # No block has the subnet's first or last address.
        if (
            pool
            and size > 0
            and (given + 1) * size > ip_network(subnet, strict=False).num_addresses - 2
        ):
            return Diagnosis(
                f"{subnet} has given {given} blocks of {size}, and holds no more",
                f"Widen {setting(pool, 'spec.subnet')}, or lower its perNodeBlockSize",
            )
    return None
