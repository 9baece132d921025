"""The RDMA mode and the networks that depend on it, and hand-written attachment definitions."""

import re
from collections.abc import Iterator

from gitops.catalog import sriov
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, mapping, strings, text
from gitops.kube.label_index import LabelIndex
from gitops.kube.objects import Key, annotation, key_of, name_of
from gitops.lint.findings import warning
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import by_selector, label_selectors_overlap
from gitops.lint.rules.networks import Offered
from gitops.lint.rules.shared import OVERLAP, REFUSED, RESOURCE_MISMATCH
from gitops.stack.networks import SRIOV_KINDS, read_network
from gitops.stack.rdma import NicPolicy
from gitops.stack.sriov import SriovPolicy
from gitops.stack.sriov_pools import has_rdma_plugin, is_for_nodes, pool_configs_of, rdma_mode

MODE_MISMATCH = warning(
    "rdma-mode-mismatch",
    "A network lacks the `rdma` CNI plugin on nodes in exclusive mode, so its pods see no RDMA "
    "device. Or it has it in shared mode, where they do not start.",
    'Chain {"type": "rdma"} exactly where rdmaMode is exclusive',
)
ALL_AT_ONCE = warning(
    "sriov-pool-unlimited",
    "A SriovNetworkPoolConfig has no `maxUnavailable`, so its nodes drain and reboot all at once.",
    "Set maxUnavailable",
)
_RESOURCE = ("metadata", "annotations", sriov.RESOURCE_ANNOTATION)
_SHARE = re.compile(r"0*(?:[1-9]\d?|100)%", re.ASCII)
_ADDRESS = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")


@checks(ALL_AT_ONCE, kinds.SRIOV_POOL_CONFIG)
def unlimited(config: Obj, _: ManifestSet) -> Faults:
    if is_for_nodes(config) and dig(config, "spec", "maxUnavailable") is None:
        yield Fault("with no maxUnavailable, all its nodes go at once", ("spec",))


@checks(REFUSED, kinds.SRIOV_POOL_CONFIG)
def unusable_pool(config: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "maxUnavailable")
    limit = dig(config, *place)
    if not is_for_nodes(config):
        if limit is not None or dig(config, "spec", "nodeSelector") is not None:
            message = "the webhook refuses a nodeSelector or maxUnavailable beside OVS offload"
            yield Fault(message, ("spec", "ovsHardwareOffloadConfig"), "Make two configs of it")
    elif limit == 0:
        yield Fault("with maxUnavailable 0, no node is ever drained", place, "Use 1 or more")
    elif limit is not None and not (limit > 0 if isinstance(limit, int) else _is_share(limit)):
        message = f"the webhook refuses maxUnavailable {limit!r}"
        yield Fault(message, place, "Use a number without quotes, or a share from 1% to 100%")


def _is_share(limit: object) -> bool:
    return bool(_SHARE.fullmatch(str(limit)))


@checks(REFUSED, kinds.SRIOV_NODE_POLICY)
def unmatched_address(policy: Obj, _: ManifestSet) -> Faults:
    place = ("spec", "nicSelector", "rootDevices")
    for address in (a for a in strings(policy, *place) if not _ADDRESS.fullmatch(a)):
        fix = "Write it whole and in lower case, as 0000:4f:00.0"
        yield Fault(f"{address!r} is compared as text, and matches no port", place, fix)


@checks(OVERLAP, kinds.SRIOV_POOL_CONFIG)
@pairwise
def two_pool_configs(config: Obj, manifests: ManifestSet) -> Faults:
    for other in manifests.rivals(config, kinds.SRIOV_POOL_CONFIG):
        selectors = [mapping(obj, "spec", "nodeSelector") for obj in (config, other)]
        takes_all = not all(any(selector.values()) for selector in selectors)
        is_shared = takes_all or label_selectors_overlap(*selectors)
        if is_shared and is_for_nodes(config) and is_for_nodes(other):
            message = f"{name_of(other)} takes the same nodes, so the operator applies neither"
            yield Fault(message, ("spec", "nodeSelector"))


def _in_another_mode(
    manifests: ManifestSet, resource: str, isolates: bool
) -> list[tuple[Key, str]]:
    """The pool configs of a resource's nodes whose mode does not suit such a network."""
    found = []
    for policy in manifests.policies_for(resource):
        for config in pool_configs_of(
            policy.selector, manifests.once(_pool_configs).candidates(policy.selector)
        ):
            mode, has_rdma = rdma_mode(config), dig(policy.manifest, "spec", "isRdma")
            if mode == ("shared" if isolates else has_rdma and "exclusive"):
                found.append((key_of(config), mode))
    return found


def _pool_configs(manifests: ManifestSet) -> LabelIndex[Obj]:
    configs = manifests.desired.of(kinds.SRIOV_POOL_CONFIG)
    return by_selector(configs, lambda config: mapping(config, "spec", "nodeSelector"))


@checks(MODE_MISMATCH, kinds.NETWORK_ATTACHMENT, *SRIOV_KINDS)
def mode_and_plugin(obj: Obj, manifests: ManifestSet) -> Faults:
    is_written = key_of(obj).is_a(kinds.NETWORK_ATTACHMENT)
    resource = (
        annotation(obj, _RESOURCE[-1]) if is_written else manifests.read(read_network, obj).resource
    )
    place = ("spec", "config" if is_written else "metaPlugins")
    chain = text(obj, *place)
    isolates = has_rdma_plugin(chain) or '"rdmaIsolation":true' in "".join(chain.split())
    for config, mode in manifests.once(_in_another_mode, resource, isolates):
        has = "has" if isolates else "lacks"
        yield Fault(f"it {has} the rdma plugin, and {config} says {mode}", place)


def _networks_by_name(manifests: ManifestSet) -> Iterator[tuple[tuple[str, str], Obj]]:
    return (((n.target_namespace, n.name), n.manifest) for n in manifests.stack.networks)


@checks(REFUSED, kinds.NETWORK_ATTACHMENT)
def written_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    key = key_of(obj)
    for network in manifests.under((key.namespace, key.name), _networks_by_name):
        message = f"an operator writes this definition from {key_of(network)}"
        yield Fault(message, ("metadata", "name"), "Keep one of the two")


def _with_prefix(manifests: ManifestSet, prefix: str) -> Offered:
    offered = [policy.resource for policy in manifests.stack.of(SriovPolicy)]
    offered += [name for policy in manifests.stack.of(NicPolicy) for name in policy.resources]
    return Offered(name for name in offered if name.partition("/")[0] == prefix)


@checks(RESOURCE_MISMATCH, kinds.NETWORK_ATTACHMENT)
def attached_resource(obj: Obj, manifests: ManifestSet) -> Faults:
    resource = annotation(obj, _RESOURCE[-1])
    # Another team's policies may give any other prefix.
    if message := manifests.once(_with_prefix, resource.partition("/")[0]).lack_of(resource):
        yield Fault(message, _RESOURCE)
    elif resource and "/" not in resource:
        yield Fault(f"{resource} has no prefix, such as {sriov.RESOURCE_PREFIX}", _RESOURCE)
