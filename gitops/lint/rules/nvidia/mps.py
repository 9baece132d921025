"""The device plugin's configs that share by MPS, held to the policy and to the cards."""

from gitops.catalog import card_limits, nvidia
from gitops.catalog.cards import MOST_MPS_CLIENTS
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.stack.nvidia import ClusterPolicy, plugin_configs, read_cluster_policy, sharing

MPS_UNFIT = error(
    "mps-cannot-start",
    "Nodes are to share by MPS, beside a setting under which its daemon or the plugin fails.",
    "Change that setting, or share by time slicing",
)
_PLACE = ("spec", "devicePlugin", "config")
_FAILS = symptoms.POD_FAILS.at("Mps", "Plugin")


def _picked(policy: ClusterPolicy, manifests: ManifestSet) -> dict[str, int]:
    """The replicas of each MPS config that some node is known to get."""
    groups = manifests.desired.expectations.node_groups.values()
    labels = [{}, *(g.labels for g in groups), *(rule.labels for rule in manifests.label_rules)]
    keys = set(map(policy.plugin_config_key, labels)) if "devicePlugin" in policy.enabled else ()
    return {
        key: replicas
        for key, config in plugin_configs(manifests.desired, policy).items()
        if key in keys and (replicas := sharing.mps_replicas(config))
    }


@checks(MPS_UNFIT, kinds.CLUSTER_POLICY, shows_as=_FAILS)
def daemon_or_plugin_fails(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = manifests.read(read_cluster_policy, obj)
    picked = _picked(policy, manifests)
    for key, replicas in picked.items():
        if policy.mig_strategy == "mixed":
            yield Fault(f"config {key}: {sharing.MPS_BESIDE_MIXED}", ("spec", "mig", "strategy"))
        if replicas > MOST_MPS_CLIENTS:
            message = f"config {key}: MPS serves at most {MOST_MPS_CLIENTS} clients"
            yield Fault(message, _PLACE, "Lower its replicas", about=key)
    for nodes in manifests.nodes_under({}, nvidia.VENDOR_ID):
        key = policy.plugin_config_key(nodes.labels)
        if not 0 < picked.get(key, 0) <= MOST_MPS_CLIENTS:
            continue
        if policy.mig_layout(nodes.labels) not in ("", nvidia.MIG_DISABLED):
            yield Fault(f"config {key}: {sharing.MPS_ON_MIG}", _PLACE, about=key)
        elif limit := nodes.lack(card_limits.too_many_mps_clients, picked[key]):
            yield Fault(f"config {key}: {limit}", _PLACE, "Lower its replicas", about=key)


@checks(MPS_UNFIT, kinds.CLUSTER_POLICY, shows_as=symptoms.NO_POD.at("Mps"))
def nothing_labels_the_nodes(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = manifests.read(read_cluster_policy, obj)
    is_ruled = any(nvidia.MPS_LABEL in rule.labels for rule in manifests.label_rules)
    if "gfd" not in policy.enabled and not is_ruled and _picked(policy, manifests):
        yield Fault(sharing.MPS_WITHOUT_DISCOVERY, ("spec", "gfd", "enabled"), "Set it to true")
