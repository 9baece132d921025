"""The parts of OpenShift that installs and driver builds depend on."""

from gitops.catalog import openshift
from gitops.contracts.reasons import platform as reasons
from gitops.judge import timestamps
from gitops.judge.context import Context
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, text
from gitops.kube.objects import condition, holds


def prerequisites(context: Context) -> list[str]:
    """The ClusterOperators that these manifests need."""
    builds = context.stack.uses_internal_registry and not context.is_plain
    if not (builds or context.desired.of(kinds.SUBSCRIPTION)):
        return []
    if not context.snapshot.serves(kinds.CLUSTER_OPERATOR):
        return []
    has_pools = context.snapshot.serves(kinds.MACHINE_CONFIG_POOL) and not context.is_hosted
    needed = {"service-ca": True, "machine-config": has_pools, "image-registry": builds}
    return [name for name, is_needed in needed.items() if is_needed]


def check_cluster_operator(context: Context, name: str) -> LinkResult:
    operator = context.snapshot.get(kinds.CLUSTER_OPERATOR, name)
    if operator is None:
        return found(reasons.CLUSTER_OPERATOR_DOWN, f"{name} is not installed", name=name)
    for type_, healthy in (("Available", True), ("Degraded", False)):
        if holds(operator, type_) is not healthy:
            detail = text(condition(operator, type_), "message")
            message = f"{name} is {'not ' if healthy else ''}{type_}: {detail}".removesuffix(": ")
            finding = found(reasons.CLUSTER_OPERATOR_DOWN, message, name=name)
            return finding.dated(timestamps.transition(operator, type_))
    return proved(f"{name} is available")


def _registry_problem(config: Obj) -> LinkResult | None:
    """A removed registry still reports Available, so its Config must be read."""
    state = text(config, "spec", "managementState")
    backends = sorted(set(mapping(config, "spec", "storage")) - {"managementState"})
    if state not in ("Managed", "Unmanaged"):
        return found(reasons.REGISTRY_UNAVAILABLE, f"the internal registry is {state or 'absent'}")
    if len(backends) != 1:
        message = (
            f"the internal registry needs one storage, and has {', '.join(backends) or 'none'}"
        )
        return found(reasons.REGISTRY_UNAVAILABLE, message)
    return None


def check_registry(context: Context) -> LinkResult:
    config = context.snapshot.get(kinds.REGISTRY_CONFIG, openshift.REGISTRY_CONFIG_NAME)
    return _registry_problem(config or {}) or proved("the internal registry has storage")


def registry_failure(context: Context, image: str) -> LinkResult | None:
    """The registry's failure if the image is there: a node's next boot would find none to load."""
    config = context.snapshot.peek(kinds.REGISTRY_CONFIG, openshift.REGISTRY_CONFIG_NAME)
    is_internal = image.startswith(openshift.INTERNAL_REGISTRY)
    return _registry_problem(config) if config and is_internal else None
