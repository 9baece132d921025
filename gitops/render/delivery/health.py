"""The health checks in `checks/`: Lua for Argo CD, and CEL for Flux."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from gitops.catalog import operators
from gitops.catalog.marks import ARGO_PREFIX, STAGE_LABEL, Stage
from gitops.catalog.reconciler import NAME as RECONCILER
from gitops.contracts.expectations import DEFAULT_DEADLINES, Step
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import annotation, key_of
from gitops.kube.yaml.reader import read_value
from gitops.stack.known_components import BY_OPERATOR, DRA_KINDS

_OF_DRIVERS = {
    kind: (component.health_check, Step.BUILD if component.loads_through_kmm else Step.DRIVER)
    for component in map(BY_OPERATOR.__getitem__, operators.OPERATORS)
    for kind in component.readers
    if component.health_check
}
#: The name of each kind's script, and the step whose deadline it has.
_SCRIPTS = {
    kinds.SUBSCRIPTION: ("olm", Step.INSTALL),
    kinds.MACHINE_CONFIG_POOL: ("pool", Step.REBOOT),
    kinds.KUBELET_CONFIG: ("kubelet", Step.SETTLE),
    kinds.NODE_FEATURE_DISCOVERY: ("nfd", Step.POD),
    **_OF_DRIVERS,
    kinds.HYPER_CONVERGED: ("kubevirt", Step.INSTALL),
}
#: The name under which `flux.yaml` has each kind's expressions, by the kind's stage.
_EXPRESSIONS = {
    Stage.OPERATORS: {kinds.SUBSCRIPTION: "olm", kinds.DEPLOYMENT: "reconciler"},
    Stage.HOST: {kinds.MACHINE_CONFIG_POOL: "pool", kinds.KUBELET_CONFIG: "kubelet"},
    Stage.DISCOVERY: {kinds.NODE_FEATURE_DISCOVERY: "nfd"},
    Stage.DRIVERS: {kind: name for kind, (name, _) in _OF_DRIVERS.items()},
    Stage.CONSUMERS: {kinds.HYPER_CONVERGED: "kubevirt"},
}
_NOT_WAITED_FOR = ARGO_PREFIX + "ignore-healthcheck"
_IS_NOT_WAITED_FOR = (
    f"has(metadata.annotations) && '{_NOT_WAITED_FOR}' in metadata.annotations && "
    f"metadata.annotations['{_NOT_WAITED_FOR}'] == 'true'"
)


@cache
def _source(name: str) -> str:
    return (files(__package__) / "checks" / name).read_text("utf-8")


def is_due(kind: Kind, objects: Iterable[Obj]) -> bool:
    """A kind that only DRA has is left out where the cluster has no such object."""
    return kind not in DRA_KINDS or any(key_of(obj).is_a(kind) for obj in objects)


def lua_checks(objects: Sequence[Obj] = ()) -> dict[Kind, str]:
    return {
        kind: f"local deadline = {DEFAULT_DEADLINES[step].total_seconds():.0f}\n"
        + f"{_source('common.lua')}\n{_source(f'{name}.lua')}"
        for kind, (name, step) in _SCRIPTS.items()
        if is_due(kind, objects)
    }


@cache
def _expressions() -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = read_value(_source("flux.yaml"))
    return found


def _is_built_reconciler(obj: Obj) -> bool:
    is_ours = key_of(obj).is_a(kinds.DEPLOYMENT) and key_of(obj).name == RECONCILER
    return is_ours and text(obj, "metadata", "labels", STAGE_LABEL) == Stage.CONSUMERS


def cel_checks(stage: Stage, objects: Iterable[Obj]) -> list[Obj]:
    """Flux heeds Argo CD's `ignore-healthcheck` for each kind of which an object has it."""
    objects, expressions = list(objects), _EXPRESSIONS[stage]
    if stage is Stage.CONSUMERS and any(map(_is_built_reconciler, objects)):
        expressions = expressions | {kinds.DEPLOYMENT: "builtReconciler"}
    exempt = [key_of(obj) for obj in objects if annotation(obj, _NOT_WAITED_FOR) == "true"]
    checks = []
    for kind, name in expressions.items():
        if not is_due(kind, objects):
            continue
        check = dict(_expressions()[name])
        if any(key.is_a(kind) for key in exempt):
            check["current"] = f"{_IS_NOT_WAITED_FOR} ||\n({check['current'].strip()})\n"
            if "failed" in check:
                check["failed"] = f"!({_IS_NOT_WAITED_FOR}) &&\n({check['failed'].strip()})\n"
        checks.append({"apiVersion": kind.api_version, "kind": kind.name} | check)
    return checks
