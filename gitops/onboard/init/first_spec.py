"""The text of a first spec: a commented outline, or what a cluster shows."""

from gitops.catalog import hosted, operators
from gitops.catalog.releases import dotted
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import labels_of
from gitops.kube.selectors import has_labels
from gitops.kube.snapshot import Snapshot
from gitops.onboard.draft import Draft, fresh_name
from gitops.onboard.init import survey
from gitops.onboard.init.first_group import first_group
from gitops.onboard.installed_operators import nearest_release, read_operators
from gitops.onboard.spec_text import spec_text
from gitops.onboard.trimming import accepted
from gitops.render.parts import given
from gitops.spec import usage
from gitops.spec.loading.loader import dump_spec
from gitops.stack.desired import Desired
from gitops.stack.olm import installed_release

#: Opens each comment that asks for something.
TODO = "TODO: "
_Comments = dict[tuple[str, ...], str]
_COMMENTS: _Comments = {
    (
        "apiVersion",
    ): "Run `gpu-gitops render` after each edit. `gpu-gitops explain FIELD` tells more.",
    (
        "defaults",
    ): "The edition of default versions. It stays, so an upgrade of ours changes nothing.",
    ("nodeGroups",): "Like nodes. Operators, drivers, pools and labels follow from these.",
}
_OUTLINE = f"""\
# {TODO}Say which nodes have which cards. Operators, drivers, pools and labels follow from that.
# nodeGroups:
#   training:
#     nodes: [gpu-0, gpu-1]   # or selector: and minNodes:
#     gpu:
#       model: H100-SXM       # or MI300X, L40S, ...
#       count: 8              # in each node
#       mode: container       # or, for VMs, pf-passthrough or vf-passthrough
"""


def installed_operators(head: Obj, snapshot: Snapshot) -> dict[str, Obj]:
    draft = Draft(head, Desired(snapshot.known(kinds.SUBSCRIPTION)))
    read_operators(draft)
    found = {}
    for key, settings in draft.operators.items():
        subscription = draft.given.subscription(operators.BY_KEY[key])
        running = installed_release(subscription)
        found[key] = {"install": False} | given(
            channel=settings.get("channel"),
            namespace=settings.get("namespace"),
            release=running and nearest_release(operators.BY_KEY[key], dotted(running)),
        )
    return found


def _with_operators(spec: Obj, installed: dict[str, Obj], comments: _Comments) -> Obj:
    """The spec with the installed operators that its groups use. Listing one configures it."""
    spec, rendering = accepted(spec, [])
    used = {operator.key for operator in usage.used_operators(rendering.spec)}
    listed = {key: settings for key, settings in installed.items() if key in used}
    if listed:
        comments["operators",] = "These are installed already. Remove `install` to hand one over."
    if unused := ", ".join(sorted(installed.keys() - used)):
        comments["openshift",] = f"Installed, and used by no group: {unused}."
    return dump_spec(accepted(spec | {"operators": listed}, [])[1].spec)


def _of_node_pool(fields: Obj, like: survey.LikeNodes, nodes: list[Obj]) -> Obj:
    """A NodePool's nodes come and go, so a group that is the whole of one selects by it."""
    selector = {hosted.NODE_POOL_LABEL: like.pool}
    if sum(has_labels(selector, labels_of(node)) for node in nodes) != len(like.nodes):
        return fields | {"pool": fresh_name(like.pool, ())}
    return {"selector": selector, "minNodes": len(like.nodes)} | {
        key: value for key, value in fields.items() if key != "nodes"
    }


def first_spec(head: Obj, snapshot: Snapshot | None, *, knows_version: bool) -> str:
    comments = dict(_COMMENTS)
    if not knows_version:
        comments["openshift", "version"] = TODO + "Give the cluster's release."
    if snapshot is None:
        return spec_text(head, comments) + _OUTLINE
    topology = survey.topology_of(snapshot.known(kinds.NODE))
    groups: dict[str, Obj] = {}
    for like in survey.like_nodes(snapshot):
        fields, open_points = first_group(snapshot, like)
        name = fresh_name(fields.get("gpu", {}).get("model", "gpu"), groups)
        if topology != "standard":
            fields.pop("pool", None)
        if topology == hosted.TOPOLOGY:
            fields = _of_node_pool(fields, like, snapshot.known(kinds.NODE))
        groups[name] = fields
        comments["nodeGroups", name] = "\n".join(TODO + point for point in open_points)
    spec = head | {"openshift": head["openshift"] | {"topology": topology}, "nodeGroups": groups}
    spec = head | _with_operators(spec, installed_operators(head, snapshot), comments)
    unseen = "# No node shows a GPU. Without Node Feature Discovery, none can.\n" + _OUTLINE
    return spec_text(spec, comments) + ("" if groups else unseen)
