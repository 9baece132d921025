"""One NFD configuration for all vendors, and the rules that label nodes."""

from collections.abc import Collection, Iterable

from gitops.catalog import marks, nfd, operators, rdma, releases
from gitops.catalog.operators import Operator
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.yaml.writer import write_yaml
from gitops.render.parts import given, tolerations
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation, usage
from gitops.spec.labels import labelling
from gitops.spec.models.cluster import Cluster, object_key
from gitops.spec.models.operators import Nfd
from gitops.spec.vendors import VENDORS, vendor_of

# NVIDIA's two operators know a node only by labels of the `vendor` form. The classes are NICs,
# displays and accelerators. AMD's labels come from rules, which see every device regardless.
_WORKER_CONFIG = {
    "core": {"sleepInterval": "60s"},
    "sources": {
        "pci": {"deviceClassWhitelist": ["02", "03", "12"], "deviceLabelFields": ["vendor"]}
    },
}
_OWN_RULES = (marks.HARDWARE_RULE, marks.GROUPS_RULE)


def _feature(feature: str, op: str = "In", **attributes: Iterable[str]) -> Obj:
    matches = {key: {"op": op, "value": sorted(set(values))} for key, values in attributes.items()}
    return {"feature": feature, "matchExpressions": matches}


def _rule(name: str, labels: dict[str, str], *features: Obj) -> Obj:
    return {"name": name, "labels": dict(sorted(labels.items())), "matchFeatures": list(features)}


def _hardware_rules(spec: Cluster, served: Collection[Operator]) -> list[Obj]:
    """Rules that label these operators' devices, whoever has configured NFD's worker."""
    matches: dict[str, dict[str, list[str]]] = {}
    for vendor in VENDORS:
        if vendor.is_used(spec) and vendor.names.operator in served:
            matches |= vendor.hardware_rules(spec)
    if operators.NVIDIA_NETWORK in served:
        matches[rdma.NFD_LABEL] = {"vendor": [rdma.VENDOR_ID], "class": list(rdma.PCI_CLASSES)}
    return [
        _rule(
            label.removeprefix(nfd.LABEL_PREFIX),
            {label: "true"},
            _feature(nfd.PCI_FEATURE, "In", **match),
        )
        for label, match in matches.items()
    ]


def _group_rules(spec: Cluster) -> list[Obj]:
    listed = [node for group in spec.groups.values() for node in group.nodes or ()]
    unchecked = {n: labels for v in VENDORS for n, labels in v.unchecked_labels(spec).items()}
    rules = []
    for name, group in spec.groups.items():
        labels = labelling(spec, name).by_rule | unchecked.get(name, {})
        if labels and group.nodes:
            rules.append(_rule(name, labels, _feature(nfd.NAME_FEATURE, nodename=group.nodes)))
        elif labels and group.gpu:
            vendor, ids = [group.gpu.card.vendor_id], group.gpu.visible_ids
            unlisted = [_feature(nfd.NAME_FEATURE, "NotIn", nodename=listed)] if listed else []
            card = _feature(nfd.PCI_FEATURE, vendor=vendor, device=ids)
            rules.append(_rule(name, labels, card, *unlisted))
    return rules


def _operand(out: Rendering, settings: Nfd) -> Obj:
    spec = out.spec
    image = settings.image
    if not image and spec.platform < releases.OPENSHIFT_NFD_FINDS_ITS_IMAGE:
        image = releases.nfd_image(spec.platform)
    taints = [taint for group in spec.groups.values() for taint in group.tolerate_taints]
    tolerated = tolerations([*taints, *settings.tolerate_taints])
    for gpu in (group.gpu for group in spec.groups.values() if group.gpu):
        taint = vendor_of(gpu).eviction_taint(gpu)
        if taint and (toleration := taint | {"operator": "Equal"}) not in tolerated:
            tolerated.append(toleration)
    can_tolerate = spec.platform >= releases.OPENSHIFT_NFD_TOLERATIONS
    return given(
        image=image and out.images.use(image),
        imagePullPolicy=settings.image_pull_policy,
        workerTolerations=tolerated if can_tolerate else None,
    )


def render(out: Rendering) -> None:
    spec = out.spec
    if operators.NFD not in usage.used_operators(spec):
        return
    settings = spec.operators.nfd or Nfd.blank()
    namespace = installation.namespace_of(spec, operators.NFD)
    if settings.install if settings.instance is None else settings.instance:
        worker = {"configData": settings.worker_config or write_yaml(_WORKER_CONFIG)}
        out.add(
            kinds.NODE_FEATURE_DISCOVERY,
            "nfd-instance",
            Wave.DISCOVERY,
            "Runs NFD, with PCI labels in the one form that serves AMD and NVIDIA alike.",
            {"spec": given(operand=_operand(out, settings), workerConfig=worker)},
            namespace=namespace,
        )

    def add_rules(identity: str, why: str, rules: list[Obj]) -> None:
        kind, body = kinds.NODE_FEATURE_RULE, {"spec": {"rules": rules}}
        out.add(kind, identity, Wave.DISCOVERY, why, body, namespace=namespace)

    for name, rules in sorted(settings.rules.items()):
        add_rules(name, "Rules that the spec gives verbatim.", rules)
    served = set(usage.used_operators(spec))
    if has_own_labels := spec.adopted and spec.edition.labels_only_added_groups:
        added = (group for group in spec.described_groups.values() if group.node_labels == "nfd")
        served = {operator for group in added for operator in usage.operators_of(group)}
        # An entry under `objects:` stays valid while its rule is not needed.
        out.unneeded |= {object_key(kinds.NODE_FEATURE_RULE, name) for name in _OWN_RULES}
    if hardware := _hardware_rules(spec, served):
        add_rules(
            marks.HARDWARE_RULE, "Labels the nodes that hold each vendor's devices.", hardware
        )
    # Never pruned, so it stays even when empty: that edit is how a group's labels go.
    why = "Sets the labels by which operators select each group."
    if (rules := _group_rules(spec)) or served or not has_own_labels:
        add_rules(marks.GROUPS_RULE, why, rules)
