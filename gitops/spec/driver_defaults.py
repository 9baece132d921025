"""A driver that is stated under its operator is the default of every group, field by field."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pydantic.alias_generators import to_snake

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import usage
from gitops.spec.findings import SpecFinding
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.drivers import DocaDriver, Driver, Upgrade
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.values import Model
from gitops.spec.vendors import VENDORS, vendor_of

_M = TypeVar("_M", bound=Model)


class UnusedDefault(NamedTuple):
    operator: Operator
    #: Whether stating it installs the operator all the same, to serve every node.
    installs: bool


def default_driver(spec: Cluster, operator: Operator) -> Driver | DocaDriver | None:
    driver: Driver | DocaDriver | None = getattr(spec.operators.listed(operator), "driver", None)
    return driver


def _laid_over(default: _M, own: _M, skipped: Collection[str] = ()) -> _M:
    """Maps merge and lists replace, as under `extends`."""
    taken = {}
    for name in default.model_fields_set - set(skipped):
        value = getattr(default, name)
        if name not in own.model_fields_set:
            if value != getattr(own, name):
                taken[name] = value
        elif isinstance(value, Upgrade):
            taken[name] = _laid_over(value, getattr(own, name))
        elif isinstance(value, dict):
            taken[name] = value | getattr(own, name)
    return own.model_copy(update=taken)


def _group_with_defaults(spec: Cluster, group: NodeGroup) -> NodeGroup:
    if group.gpu:
        group = group.model_copy(
            update={"gpu": vendor_of(group.gpu).with_settings(spec, group.gpu)}
        )
    if (gpu := group.gpu) and isinstance(
        default := default_driver(spec, vendor_of(gpu).names.operator), Driver
    ):
        whole = gpu.model_copy(update={"driver": _laid_over(default, gpu.driver)})
        driver = _laid_over(default, gpu.driver, vendor_of(gpu).unfit_defaults(whole, default))
        group = group.model_copy(update={"gpu": gpu.model_copy(update={"driver": driver})})
    doca = default_driver(spec, operators.NVIDIA_NETWORK)
    if isinstance(doca, DocaDriver) and group.uses_network_operator:
        stated = {"driver": _laid_over(doca, group.rdma.driver or DocaDriver.blank())}
        group = group.model_copy(update={"rdma": group.rdma.model_copy(update=stated)})
    return group


def _unlisted(spec: Cluster, operator: Operator) -> Cluster:
    listed = spec.operators.model_copy(update={to_snake(operator.key): None})
    return spec.model_copy(update={"operators": listed})


def unused_defaults(spec: Cluster) -> Iterator[UnusedDefault]:
    """The operators that are listed for their driver alone, and whose hardware no group has."""
    if spec.adopted or not spec.node_groups:
        return
    serves_any_node = {v.names.operator: v.has_driver_without_groups for v in VENDORS}
    # SR-IOV on a ConnectX needs no network operator, and still runs on its driver.
    if not any(f.is_mellanox for g in spec.node_groups.values() for f in g.rdma.sriov.values()):
        serves_any_node[operators.NVIDIA_NETWORK] = True
    for operator, can_stand_alone in serves_any_node.items():
        settings = spec.operators.listed(operator)
        is_bare = settings and settings.model_fields_set == {"driver"}
        if is_bare and operator not in usage.used_operators(_unlisted(spec, operator)):
            installs = can_stand_alone and not spec.edition.skips_unused_driver_defaults
            yield UnusedDefault(operator, installs)


def with_driver_defaults(spec: Cluster) -> Cluster:
    """The spec as if each group stated the defaults that fit it."""
    groups = {name: _group_with_defaults(spec, group) for name, group in spec.node_groups.items()}
    filled = spec.model_copy(update={"node_groups": groups})
    for unused in unused_defaults(spec):
        filled = filled if unused.installs else _unlisted(filled, unused.operator)
    return filled


def _states(model: object, path: FieldPath) -> bool:
    if not (path and isinstance(model, Model)):
        return model is not None
    name = to_snake(str(path[0]))
    return name in model.model_fields_set and _states(getattr(model, name), path[1:])


def _at_default(spec: Cluster, finding: SpecFinding) -> SpecFinding:
    match finding.path:
        case ("nodeGroups", str(name), "gpu" | "rdma" as block, "driver", *rest):
            group, field = spec.node_groups[name], ("driver", *rest)
            is_gpu = block == "gpu" and group.gpu
            operator = vendor_of(is_gpu).names.operator if is_gpu else operators.NVIDIA_NETWORK
            is_default = _states(spec.operators.listed(operator), field)
            if is_default and not _states(group, (block, *field)):
                hint = "; ".join(filter(None, (f"group {name} takes it from here", finding.hint)))
                return replace(finding, path=("operators", operator.key, *field), hint=hint)
    return finding


def at_their_defaults(spec: Cluster, findings: Iterable[SpecFinding]) -> list[SpecFinding]:
    """Moves each finding about a default to where that is stated, once. `spec` is as written."""
    placed = [(_at_default(spec, finding), finding) for finding in findings]
    kept = [moved for moved, finding in placed if moved is finding]
    said = {(finding.path, finding.message) for finding in kept}
    for moved, _ in placed:
        if (moved.path, moved.message) not in said:
            said.add((moved.path, moved.message))
            kept.append(moved)
    return kept
