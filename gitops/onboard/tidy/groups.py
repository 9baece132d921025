"""The step that replaces `adopted` by real groups, and keeps every object as it is."""

from collections.abc import Iterator
from dataclasses import replace

from gitops.catalog import marks, operators, vendors
from gitops.kube import kinds
from gitops.kube.fields import Obj, mapping, strings
from gitops.kube.objects import Key, key_of, labels_of, name_of
from gitops.kube.paths import path_of, without
from gitops.kube.quoting import counted, some
from gitops.kube.snapshot import Snapshot
from gitops.kube.yaml.editing import with_value
from gitops.onboard.importer.differences import merge_patch, surplus
from gitops.onboard.importer.marking import ADDED
from gitops.onboard.init.first_spec import installed_operators
from gitops.onboard.init.survey import like_nodes
from gitops.onboard.spec_text import in_field_order
from gitops.onboard.tidy.equivalence import distance
from gitops.onboard.tidy.fields import overriding
from gitops.onboard.tidy.overlay import EXTENDS, Overlay, parsed, rendered
from gitops.onboard.tidy.patches import Patch
from gitops.onboard.tidy.regrouping import regrouped
from gitops.onboard.tidy.step import Said
from gitops.onboard.tidy.workspace import Workspace
from gitops.plan import plan
from gitops.plan.defaults import as_read
from gitops.render.parts import given
from gitops.render.rendering import Manifest, Rendering
from gitops.spec import installation, usage
from gitops.spec.models.cluster import Cluster, object_key
from gitops.spec.vendors import vendor_of
from gitops.stack.desired import Desired
from gitops.stack.needs import NODE_FEATURE_KINDS
from gitops.stack.nfd import read_label_rules

_NAMED = 3
_FEATURES = "gpuDirect"
_GROUPS_RULE = object_key(kinds.NODE_FEATURE_RULE, marks.GROUPS_RULE)
_HARDWARE_RULE = object_key(kinds.NODE_FEATURE_RULE, marks.HARDWARE_RULE)


def _with_operators(data: Obj, snapshot: Snapshot) -> Obj:
    """An operator that the groups imply and Git lacks is somebody else's to install."""
    running = installed_operators({"openshift": data["openshift"]}, snapshot)
    spec = parsed(data)
    for operator in operators.OPERATORS:
        # Which cards a driver can run, and which fields a CRD has, depend on the release.
        release = running.get(operator.key, {}).get("release")
        if (
            release
            and spec.operators.listed(operator)
            and not installation.stated_release(spec, operator)
        ):
            data = with_value(data, ("operators", operator.key, "release"), release)
    for operator in usage.used_operators(spec):
        if installation.is_installed(spec, operator) and not spec.operators.listed(operator):
            home = given(namespace=running.get(operator.key, {}).get("namespace"))
            data = with_value(data, ("operators", operator.key), {"install": False} | home)
    return data


def _into_groups(data: Obj) -> Obj:
    """Outside an adopted spec, only a group can ask for RDMA. The rest stay a default."""
    if not any("rdma" in strings(each, _FEATURES) for each in data["operators"].values()):
        return data
    for name, group in parsed(data).groups.items():
        if group.gpu and group.gpu.mode.has_driver:
            operator = vendor_of(group.gpu).names.operator.key
            if features := strings(data, "operators", operator, _FEATURES):
                data = with_value(data, ("nodeGroups", name, "gpu", _FEATURES), features)
    return data | {"operators": {k: without(v, (_FEATURES,)) for k, v in data["operators"].items()}}


def _with_changes(data: Obj, changes: Obj) -> Obj:
    rest: Obj = without(data, ("objects",))
    return rest | given(objects=dict(sorted(given(**changes).items())))


def _spec_of(manifest: Manifest) -> tuple[str, object]:
    """Less what follows from its name: a pool selects the MachineConfigs of its own role."""
    spec = as_read(manifest.obj).get("spec")
    return manifest.obj["kind"], without(spec, ("machineConfigSelector",))


def _renamed(old: Rendering, data: Obj) -> Obj:
    """Gives each object the name that it had, though its group may now have another."""
    had = mapping(data, "objects")
    fresh = rendered(_with_changes(data, {}))
    changes = {
        key: change
        for key, change in had.items()
        if key in fresh.keys - {_GROUPS_RULE, _HARDWARE_RULE}
    }
    free = [manifest for key, manifest in fresh.manifests.items() if key not in old.keys]
    for key, was in old.manifests.items():
        alike = (each for each in free if _spec_of(each) == _spec_of(was))
        if key not in fresh.keys and (heir := next(alike, None)):
            free.remove(heir)
            changes[heir.key] = {"name": name_of(was.obj)} | had.get(key, {})
    return _with_changes(data, changes)


def _is_ours(manifest: Manifest) -> bool:
    """Whether it follows from the groups: the expectations, and NFD's rules."""
    return key_of(manifest.obj) in ADDED or manifest.key in (_GROUPS_RULE, _HARDWARE_RULE)


def _finds_no_new_node(rule: Obj, snapshot: Snapshot) -> bool:
    """Whether each node with one of the rule's devices is known to its vendor's operator."""
    makers = {id_ for each in read_label_rules(rule) for id_ in each.pci_values["vendor"]}
    if not (makers <= vendors.BY_PCI_ID.keys() and any(map(snapshot.known, NODE_FEATURE_KINDS))):
        return False
    return all(
        vendors.BY_PCI_ID[found.vendor_id].is_discovered(labels_of(node))
        for like in like_nodes(snapshot)
        for found in like.hardware.gpus
        for node in like.nodes
        if found.vendor_id in makers
    )


def _pared(old: dict[Key, Obj], data: Obj, snapshot: Snapshot) -> Obj:
    """Leaves out the objects and the fields that the site never had."""
    changes = dict(mapping(data, "objects"))
    for key, manifest in rendered(data).manifests.items():
        is_harmless = manifest.key != _HARDWARE_RULE or _finds_no_new_node(manifest.obj, snapshot)
        if _is_ours(manifest) and is_harmless:
            continue
        if (was := old.get(key_of(manifest.obj))) is None:
            changes[key] = {"omit": True}
        elif spare := list(map(path_of, surplus(manifest.obj, was))):
            change = changes.get(key, {})
            changes[key] = change | {"unset": [*strings(change, "unset"), *spare]}
    return _with_changes(data, changes)


def _described(name: str, group: Obj) -> str:
    gpu = mapping(group, "gpu")
    card = gpu.get("model") or " ".join((gpu.get("vendor", ""), *gpu.get("deviceIds", ())))
    cards = f", each with {gpu.get('count', 'any number of')} {card}" if gpu else ""
    nodes = len(group.get("nodes", ())) or group.get("minNodes", 1)
    return f"group {name} has {counted(nodes, 'node')}{cards}"


def _cautions(
    before: Overlay, after: Overlay, carried: list[Obj], snapshot: Snapshot
) -> Iterator[str]:
    ends = list(before.objects.values()), [*after.objects.values(), *carried]
    yield from (note.message for note in plan(*ends, snapshot=snapshot).notes)
    if guessed := plan(*ends, topology=after.rendering.spec.openshift.topology).disruptions:
        yield (
            "`plan` needs the cluster to see that the nodes have these labels already. "
            f"Without it, it shows {guessed[0].action}"
        )


def write_real_groups(work: Workspace, overlay: Overlay, snapshot: Snapshot) -> Said:
    """Raises BadInputError where no spec says what the cluster holds."""
    if not overlay.rendering.spec.adopted:
        return Said()
    built = Desired(overlay.objects.values())
    found = regrouped(overlay.data, overlay.rendering.spec, built, snapshot)
    old = {key_of(obj): obj for obj in overlay.rendering.objects}
    data = _with_operators(
        without(overlay.data, ("adopted",)) | {"nodeGroups": found.groups}, snapshot
    )
    data = _pared(old, _renamed(overlay.rendering, _into_groups(data)), snapshot)

    new = {key_of(m.obj): m.obj for m in rendered(data).manifests.values() if not _is_ours(m)}
    mends = [
        Patch({}, patch)
        for key, obj in new.items()
        if distance(obj, old[key]) and (patch := merge_patch(obj, old[key]))
    ]
    ours = {key_of(m.obj) for m in overlay.rendering.manifests.values() if _is_ours(m)}
    carried = [obj for key, obj in old.items() if key not in new and key not in ours]
    own = overriding(data, overlay.inherited) | given(extends=overlay.own.get(EXTENDS))
    changed = replace(overlay, own=in_field_order(Cluster, own), patches=(*mends, *overlay.patches))
    changed.save(work, carried)

    said = Said([_described(*group) for group in found.groups.items()], found.open_points)
    if carried:
        names = some([str(key_of(obj)) for obj in carried], _NAMED)
        said.done.append(f"moved to resources/, as their nodes are of several groups: {names}")
    said.left += _cautions(overlay, Overlay.read(work, overlay.name), carried, snapshot)
    return said
