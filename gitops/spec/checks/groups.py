"""Who belongs to which group, and whether operators can tell."""

from collections.abc import Iterator
from itertools import combinations

from gitops.catalog import kmm, marks, openshift, operators, releases
from gitops.errors import did_you_mean
from gitops.kube import kinds, selectors
from gitops.kube.kinds import Kind
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.labels import Labels, can_label, labelling, rivals_of
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.groups import NodeGroup
from gitops.spec.vendors import vendor_of

_ONE_GROUP = "a node is in one group"


def _selectors(
    spec: Cluster, selected: dict[str, Labels], owners: dict[str, str]
) -> Iterator[SpecFinding]:
    for (first, one), (second, other) in combinations(selected.items(), 2):
        if selectors.has_labels(one, other) or selectors.has_labels(other, one):
            message = f"any node of one of {first} and {second} is in the other too"
            yield SpecFinding(in_group(second, "selector"), message, _ONE_GROUP)
    for name, selector in selected.items():
        path = in_group(name, "selector")
        if owner := owners.get(selector.get(openshift.HOSTNAME_LABEL, "")):
            yield SpecFinding(path, f"selects a node of group {owner}", _ONE_GROUP)
        for setter in (name, *rivals_of(spec, name)) if marks.GROUP_LABEL in selector else ():
            if spec.node_groups[setter].node_labels == "nfd":
                message = f"NFD sets {marks.GROUP_LABEL} on these nodes, for group {setter}"
                yield SpecFinding(
                    path, message, "use another label, or say nodeLabels: admin there"
                )


def _members(spec: Cluster) -> Iterator[SpecFinding]:
    owners: dict[str, str] = {}
    for name, group in spec.node_groups.items():
        for index, node in enumerate(group.nodes or ()):
            if (owner := owners.setdefault(node, name)) != name:
                message = f"{node} is in group {owner} too"
                yield SpecFinding(in_group(name, "nodes", index), message, _ONE_GROUP)
        if group.nodes and "min_nodes" in group.model_fields_set:
            yield SpecFinding(in_group(name, "minNodes"), "goes with a selector", "leave it out")
    if spec.openshift.topology == "single-node" and len(owners) > 1:
        message = f"is single-node, and the groups list {len(owners)} nodes"
        yield SpecFinding(("openshift", "topology"), message, "say standard or compact")
    selected = {name: group.selector for name, group in spec.node_groups.items() if group.selector}
    if not spec.adopted:
        yield from _selectors(spec, selected, owners)
    if spec.node_groups and not selected:
        for node in spec.maintenance.keys() - owners.keys():
            yield warning(("maintenance", node), "is in no group", did_you_mean(node, owners))


def _labels(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    labels = labelling(spec, name)
    if labels.by_admin and group.node_labels == "nfd":
        message = f"NFD cannot tell it from {', '.join(rivals_of(spec, name))}, with the same card"
        hint = (
            f"no rule sets {selectors.describe(labels.by_admin)}: label its nodes yourself, "
            "and again once NFD has dropped a label that it had set"
        )
        yield warning(in_group(name), message, hint)
    if not (labels.by_rule and group.present):
        return
    evicts = any(taint.endswith(":NoExecute") for taint in group.tolerate_taints)
    evicts = evicts or bool(group.gpu and vendor_of(group.gpu).eviction_taint(group.gpu))
    hint = f"to set them yourself, say nodeLabels: admin and {selectors.describe(labels.by_rule)}"
    if spec.platform < releases.OPENSHIFT_NFD_KEEPS_LABELS:
        message = "before OpenShift 4.18 NFD's labels go with its pod, which unloads the driver"
        yield warning(in_group(name), message, hint)
    elif evicts and spec.platform < releases.OPENSHIFT_NFD_TOLERATIONS:
        message = "before OpenShift 4.19 NFD's pod cannot tolerate this group's NoExecute taint"
        yield warning(in_group(name), message, hint)


def _modules(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    loaders: dict[str, str] = {}
    for entry, module in group.kernel_modules.items():
        path = in_group(name, "kernelModules", entry)
        for each in module.modules:
            if (loader := loaders.setdefault(each.replace("-", "_"), entry)) != entry:
                yield SpecFinding(
                    (*path, "modules"), f"{loader} loads {each} too", "keep one loader"
                )
        if module.sign and not module.build:
            yield SpecFinding((*path, "sign"), "signs what is built", "sign a prebuilt image first")
        if module.build and module.build.firmware and not module.firmware_path:
            yield SpecFinding((*path, "build", "firmware"), "needs firmwarePath beside build")
        if module.build and module.image and "@" in module.image:
            yield SpecFinding(
                (*path, "image"), "a build cannot be pushed to a digest", "give a tag"
            )
        if module.build and module.image and "$" not in module.image:
            message = "is one tag for every kernel, so a new kernel would get the old build"
            yield SpecFinding((*path, "image"), message, "put ${KERNEL_FULL_VERSION} in the tag")


def _kmm_names(spec: Cluster, name: str, group: NodeGroup) -> Iterator[SpecFinding]:
    own = installation.namespace_of(spec, operators.KMM)
    objects: list[tuple[Kind, str, str, FieldPath]] = [
        (kinds.MODULE, f"{name}-{entry}", module.namespace or own, ("kernelModules", entry))
        for entry, module in group.kernel_modules.items()
    ]
    if group.gpu and (kind := vendor_of(group.gpu).module_kind(group.gpu)):
        home = installation.namespace_of(spec, vendor_of(group.gpu).names.operator)
        objects.append((kind, name, home, ()))
    for kind, identity, namespace, path in objects:
        final, room = spec.name_of(kind, identity), kmm.MAX_NAME_LENGTH - len(namespace)
        if len(final) > room:
            message = f"{final} is too long for KMM, which allows {room} characters in {namespace}"
            hint = f"shorten it, or give objects.{kind.name}/{identity} a name"
            yield SpecFinding(in_group(name, *path), message, hint)
        elif "." in final:
            yield SpecFinding(in_group(name, *path), f"KMM's labels cannot hold the dot in {final}")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    yield from _members(spec)
    is_labelled = can_label(spec)
    for name, group in spec.groups.items():
        yield from _modules(spec, name, group)
        yield from _kmm_names(spec, name, group)
        if is_labelled:
            yield from _labels(spec, name, group)
