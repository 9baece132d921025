"""GPUCluster, and what stands beside one."""

from gitops.catalog import marks, nvidia
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import key_of, name_of
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.dra import CANNOT_WORK
from gitops.lint.rules.operators import MISPLACED
from gitops.lint.rules.shared import IGNORED_FIELD, REFUSED
from gitops.stack.nvidia import (
    GpuCluster,
    driver_too_old_for_dra,
    read_driver,
    read_gpu_cluster,
    rival_gates,
)

_PLUGIN_FAILS = symptoms.POD_FAILS.at("Plugin")
#: Only a ClusterPolicy's operands act on these labels, unless they have the value given.
_POLICY_LABELS = {
    nvidia.PLUGIN_CONFIG_LABEL: "",
    nvidia.MIG_CONFIG_LABEL: nvidia.MIG_DISABLED,
    nvidia.WORKLOAD_LABEL: nvidia.CONTAINER,
}


@checks(CANNOT_WORK, kinds.GPU_CLUSTER, shows_as=symptoms.REFUSED)
def beside_a_policy(_: Obj, manifests: ManifestSet) -> Faults:
    for policy in manifests.desired.of(kinds.CLUSTER_POLICY)[:1]:
        message = f"the operator serves neither while there is also {key_of(policy)}"
        yield Fault(message, fix="Keep one of the two")


@checks(MISPLACED, kinds.GPU_CLUSTER, shows_as=symptoms.NOT_APPLIED)
def wrong_name(obj: Obj, _: ManifestSet) -> Faults:
    if name_of(obj) != (wanted := nvidia.GPU_CLUSTER_NAME):
        yield Fault(
            f"its CRD takes only the name {wanted}", ("metadata", "name"), f"Name it {wanted}"
        )


@checks(REFUSED, kinds.GPU_CLUSTER, shows_as=_PLUGIN_FAILS)
def feature_gates(obj: Obj, _: ManifestSet) -> Faults:
    if defect := rival_gates(read_gpu_cluster(obj).feature_gates):
        yield Fault(defect, ("spec", "draDriver", "featureGates"), "Turn one of them off")


@checks(IGNORED_FIELD, kinds.GPU_CLUSTER)
def update_strategy(obj: Obj, _: ManifestSet) -> Faults:
    if text(obj, *(place := ("spec", "daemonsets", "updateStrategy"))) == "OnDelete":
        yield Fault("a GPUCluster's pods roll at every edit, whatever updateStrategy says", place)


@checks(CANNOT_WORK, kinds.NVIDIA_DRIVER, shows_as=_PLUGIN_FAILS)
def old_driver(obj: Obj, manifests: ManifestSet) -> Faults:
    limit = driver_too_old_for_dra(read_driver(obj).image.version)
    if limit and manifests.stack.of(GpuCluster):
        yield Fault(limit, ("spec", "version"), f"Use branch {nvidia.DRA_LEAST_BRANCH} or later")


@checks(CANNOT_WORK, kinds.CONFIG_MAP, shows_as=symptoms.WRONG_COUNT)
def needs_the_plugin(obj: Obj, manifests: ManifestSet) -> Faults:
    has_policy = manifests.desired.of(kinds.CLUSTER_POLICY)
    if name_of(obj) != marks.EXPECTATIONS_NAME or has_policy or not manifests.stack.of(GpuCluster):
        return
    for name, group in manifests.groups.items():
        asked = [n for n, count in group.resources.items() if count != 0]
        asked = [n for n in asked if nvidia.is_container_resource(n)]
        asked += [k for k, idle in _POLICY_LABELS.items() if group.labels.get(k, idle) != idle]
        for each in asked if group.state == "present" else ():
            message = f"group {name} expects {each}, which a GPUCluster does not serve"
            fix = f"Expect {nvidia.DRA_DRIVER} alone, or use a ClusterPolicy"
            yield Fault(message, ("data", marks.EXPECTATIONS_KEY), fix, about=each)


@checks(CANNOT_WORK, kinds.COMPUTE_DOMAIN)
def no_controller(_: Obj, manifests: ManifestSet) -> Faults:
    for cluster in manifests.stack.of(GpuCluster):
        if not cluster.compute_domains:
            fix = "Set draDriver.computeDomains.enabled: true there"
            yield Fault(f"{key_of(cluster.manifest)} has compute domains off", fix=fix)
