"""What cannot work under a hosted control plane, where the expectations say that there is one."""

from gitops.catalog import marks, openshift, operators
from gitops.contracts.reasons import host, symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.objects import name_of
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules import ignition
from gitops.lint.rules.nfd import BLINDS
from gitops.stack.desired import operator_of
from gitops.stack.nfd import WORKER_CONFIG, Worker
from gitops.stack.node_pools import MACHINE_CONFIG_KINDS

NOT_WHEN_HOSTED = error(
    "not-when-hosted",
    "An object needs a machine config operator or a control plane node, and a hosted cluster has "
    "neither.",
    "State it under the group's host, or put it in the NodePool on the management cluster",
)
_OF_THE_OPERATOR = (
    *MACHINE_CONFIG_KINDS,
    *(kinds.CONTAINER_RUNTIME_CONFIG, kinds.MACHINE_OS_CONFIG, kinds.PERFORMANCE_PROFILE),
)


@checks(NOT_WHEN_HOSTED, *_OF_THE_OPERATOR)
def nothing_acts_on_it(obj: Obj, manifests: ManifestSet) -> Faults:
    if manifests.desired.expectations.is_hosted:
        yield Fault(f"nothing in a hosted cluster acts on a {obj['kind']}")


@checks(NOT_WHEN_HOSTED, kinds.SRIOV_OPERATOR_CONFIG, shows_as=symptoms.NO_VFS)
def systemd_mode(obj: Obj, manifests: ManifestSet) -> Faults:
    mode = text(obj, "spec", "configurationMode")
    if manifests.desired.expectations.is_hosted and mode == "systemd":
        message = "the operator refuses systemd mode on a hosted cluster"
        yield Fault(message, ("spec", "configurationMode"), "Use daemon")


@checks(NOT_WHEN_HOSTED, kinds.SUBSCRIPTION, shows_as=symptoms.INSTALLING | symptoms.NOT_INSTALLED)
def waits_for_a_master(obj: Obj, manifests: ManifestSet) -> Faults:
    """A Subscription's node selector replaces the operator's own."""
    if not manifests.desired.expectations.is_hosted:
        return
    stated = mapping(obj, "spec", "config", "nodeSelector")
    by_itself = not stated and operator_of(obj) in operators.ON_CONTROL_PLANE
    if by_itself or any(label in stated for label in openshift.CONTROL_PLANE_LABELS):
        fix = f"Set spec.config.nodeSelector to {openshift.WORKER_LABEL}: ''"
        yield Fault("the operator's pod would wait for a control plane node", ("spec",), fix)


@checks(ignition.BAD_IGNITION, kinds.CONFIG_MAP)
def bad_ignition_for_a_node_pool(obj: Obj, manifests: ManifestSet) -> Faults:
    pools = manifests.stack.node_pools if name_of(obj) == marks.EXPECTATIONS_NAME else {}
    for pool in pools.values():
        for config in pool.machine_configs:
            for fault in (
                *ignition.structure(config, manifests),
                *ignition.files(config, manifests),
            ):
                message = f"MachineConfig {name_of(config)} of {pool.name}: {fault.message}"
                yield Fault(message, ("data", marks.EXPECTATIONS_KEY), fault.fix)


@checks(BLINDS, kinds.NODE_FEATURE_DISCOVERY, shows_as=symptoms.of(host.NODE_POOL_BEHIND))
def hides_the_mark(discovery: Obj, manifests: ManifestSet) -> Faults:
    if manifests.stack.node_pools and not Worker(discovery).labels_by("local"):
        message = "the local source is off, so no node can show which host settings it has"
        yield Fault(message, WORKER_CONFIG, "Add local to core.labelSources")
