"""What a change does to the pods of a GPUCluster. A claim that is in use outlasts their restart."""

from collections.abc import Iterator

from gitops.catalog import nvidia, operators
from gitops.kube.fields import items
from gitops.kube.objects import key_of
from gitops.plan import allocation, olm, tolerations
from gitops.plan.comparison import Comparison
from gitops.plan.components.nvidia.setup import NodeSetup
from gitops.plan.edits import in_words
from gitops.plan.forecast import Impact
from gitops.plan.model import Action, NoteReason
from gitops.plan.nodes.node import PlannedNode
from gitops.stack.field_effects import FieldEffect
from gitops.stack.nvidia import GpuCluster, policies_of

_BY_HAND = "the pods to be restarted by hand: they read the ConfigMap as they start"


def restarts(change: Comparison, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    """The kubelet plugin and the validator roll on all nodes at once, and telemetry one by one."""
    manifest, key, ran = new.policy.manifest, key_of(new.policy.manifest), old.policy.enabled

    def edits_of(*blocks: str) -> list[str]:
        edits = change.edits.with_effect(manifest, FieldEffect.PODS, *blocks) if blocks else []
        return [in_words(key, edits)] if edits else []

    for cause in edits_of("draDriver", "daemonsets", "hostPaths"):
        yield Impact(Action.POD_RESTART, cause)
    # The exporter's pods say whether DCGM runs beside them.
    engine = (
        ["dcgm"] if "dcgm" in ran | new.policy.enabled and ran & {"dcgm", "dcgmExporter"} else []
    )
    for cause in edits_of(*engine, *ran & {"dcgmExporter"}):
        yield Impact(Action.POD_RESTART, cause, (1,))
    for cause in change.edited_data(new.policy.config_map_of("dcgmExporter")):
        yield Impact(Action.POD_RESTART, cause, (1,), waits_for=_BY_HAND)
    if upgrade := olm.upgrade_of(change, operators.NVIDIA_GPU):
        yield Impact(Action.POD_RESTART, upgrade.cause).after(upgrade.waits_for)


def note_departure(change: Comparison, node: PlannedNode) -> None:
    """The operator takes its own pods away in order only when the whole GPUCluster goes."""
    if node.after.get(nvidia.DRA_PLUGIN_LABEL) == "false":
        labels = " ".join(f"{label}=false" for label in nvidia.DRA_CLIENT_LABELS)
        message = (
            "the kubelet plugin may stop before NVIDIA's own pods that hold a claim, which then "
            f"stay Terminating. To be sure, first label the nodes {labels}"
        )
        change.forecast.note(NoteReason.MANUAL_STEP, message, node)


def note_lost_domains(
    change: Comparison, node: PlannedNode, old: NodeSetup, new: NodeSetup
) -> None:
    was, now = (isinstance(s.policy, GpuCluster) and s.policy.compute_domains for s in (old, new))
    if was and not now:
        message = allocation.stop_claims_first(nvidia.COMPUTE_DOMAIN_DRIVER)
        change.forecast.note(NoteReason.MANUAL_STEP, message, node)


def untolerated(node: PlannedNode, old: NodeSetup, new: NodeSetup) -> Iterator[Impact]:
    was, now = (items(s.policy.manifest, "spec", "daemonsets", "tolerations") for s in (old, new))
    yield from tolerations.plugin_kept_off(
        node, key_of(new.policy.manifest), was, now, nvidia.DRA_DRIVER
    )


def note_swap(change: Comparison) -> None:
    """A syncer prunes last, and first waits for the new object, which waits for the old to go."""
    was, now = (
        {policy.manifest["kind"] for policy in policies_of(revision)}
        for revision in (change.before, change.after)
    )
    if was and now - was:
        message = (
            f"the operator serves neither while a {min(now - was)} stands beside the {min(was)}"
        )
        change.forecast.note(NoteReason.ABSENT_FIRST, f"{message}. {olm.VIA_ABSENT}")
