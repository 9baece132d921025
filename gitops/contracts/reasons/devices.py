"""Reasons about how devices are bound, split, advertised, permitted and removed."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import (
    blind_spot,
    failure,
    side_effect,
    symptom,
    unknown,
    wait,
)

_PLUGIN_LOGS = "oc -n {namespace} logs {pod} -c {container}"
_PLUGIN_CLOCK = "the plugin's pod or the node becoming Ready, or KubeVirt's last change"
_HYPER_CONVERGED = "oc get hyperconvergeds.hco.kubevirt.io --all-namespaces -o yaml"

VFIO_NOT_BOUND = wait(
    "VfioNotBound",
    "The devices are not shown to be on vfio-pci.",
    "oc debug node/{node} -- chroot /host lspci -nnk",
    Step.POD,
    "the node becoming Ready, the driver's load, or the DeviceConfig's last change",
)
_BIND_AGAIN = "oc label node {node} {removal}"
VFIO_STALE = failure(
    "VfioLabelStale",
    "AMD's vfio ready label is older than the boot or the virtual functions, so they are on no "
    "driver. The operator binds them again once the label is removed.",
    _BIND_AGAIN,
)
VFIO_UNPROVED = unknown(
    "VfioUnproved",
    "The virtual functions were made anew, and the node's managedFields, which date AMD's ready "
    "label, were not read.",
    _BIND_AGAIN,
)
VFIO_BY_LABEL = blind_spot(
    "VfioByLabel",
    "The API does not show a device's driver, so AMD's binding is inferred from a label's age.",
    "Bind the ids at boot, as defaults: 2 does",
)
PARTITION_NEEDS_TAINT = failure(
    "PartitionNeedsTaint",
    "AMD's config manager partitions a node only under a taint that an admin adds. It evicts pods.",
    "oc adm taint node {node} amd-dcm=up:NoExecute",
)
PARTITION_TAINT_LEFT = failure(
    "PartitionTaintLeft",
    "The node is partitioned, and still has the taint that keeps the plugin and workloads off.",
    "oc adm taint node {node} amd-dcm=up:NoExecute-",
)
LAYOUT_PENDING = wait(
    "LayoutPending",
    "The MIG layout, partition or vGPU type is being applied, or the node shows the previous one.",
    "oc -n {namespace} get pods -o wide --field-selector spec.nodeName={node}",
    Step.DRIVER,
    "the manager's pod or the node becoming Ready, or the last change of NFD's rules",
)
LAYOUT_FAILED = failure(
    "LayoutFailed", "The MIG layout, partition or vGPU type could not be applied.", _PLUGIN_LOGS
)
MPS_LEFT_ON = wait(
    "MpsLeftOn",
    "The node still shares by MPS. NVIDIA's pods read an edited config only when they start.",
    "oc -n {namespace} delete pods --field-selector spec.nodeName={node} "
    "-l 'app in (gpu-feature-discovery,nvidia-device-plugin-daemonset)'",
    Step.POD,
    "the last change of the ClusterPolicy, the plugin's ConfigMap or NFD's rules",
)
MPS_NOT_READ = failure(
    "MpsNotRead",
    "Since the config was edited, feature discovery and the MPS control daemon have new pods. The "
    "device plugin has not restarted, and may still slice time.",
    "oc -n {namespace} delete pod {pod}",
)
VGPU_MANAGER_ORPHANED = side_effect(
    "VgpuManagerOrphaned",
    "The switch to NVIDIADrivers has left the ClusterPolicy's vGPU manager running beside the new "
    "one. Stop the node's VMs first, and reboot it afterwards.",
    "oc -n {namespace} delete pod {pod}",
)
SANDBOX_OFF = failure(
    "SandboxOff",
    "The node is labelled for VMs, which does nothing unless the ClusterPolicy enables sandbox "
    "workloads, their plugin, and the vfio manager or the two vGPU managers.",
    "Enable them in the ClusterPolicy in Git",
)
GPU_UNHEALTHY = failure(
    "GpuUnhealthy",
    "AMD's exporter marks a GPU unhealthy.",
    "oc debug node/{node} -- chroot /host dmesg",
)
LABELS_MISSING = side_effect(
    "LabellerLabelsMissing",
    "AMD's labeller has not described the node's GPUs. It looks once, when its pod starts.",
    "oc -n {namespace} rollout restart daemonset/{name}",
)

COUNT_MISMATCH = symptom(
    "CountMismatch",
    "The node advertises more or fewer devices than expected, or some are unhealthy. Read the log "
    "before restarting the plugin, since a restart hides a real fault.",
    _PLUGIN_LOGS,
)
NO_PLUGIN_POD = symptom(
    "CountMismatchWithoutPlugin",
    "The count is wrong, and no device plugin pod that could explain it was found on the node.",
    "oc get pods --all-namespaces --field-selector spec.nodeName={node}",
)
NOT_ADVERTISED = wait(
    "NotAdvertised",
    "The node advertises none of a resource. A plugin can be Ready and find no device.",
    _PLUGIN_LOGS,
    Step.SETTLE,
    _PLUGIN_CLOCK,
)
RDMA_EMPTY = wait(
    "RdmaResourceEmpty",
    "The shared RDMA plugin runs, and accepts no interface for this resource.",
    _PLUGIN_LOGS,
    Step.SETTLE,
    _PLUGIN_CLOCK,
)
RECOUNTING = wait(
    "Recounting",
    "The count is wrong just after a change of MIG layout or sharing. At the deadline, the "
    "reason becomes that of any wrong count.",
    _PLUGIN_LOGS,
    Step.SETTLE,
    "the plugin's pod or the node becoming Ready, or the last edit of NFD's rules",
)
PLUGIN_CONFIG_STALE = failure(
    "PluginConfigStale",
    "The count is wrong, and the plugin's pod is older than the last edit of its ConfigMap. The "
    "plugin reads how to share only when it starts.",
    "oc -n {namespace} delete pod {pod}",
)
PLUGIN_NOT_CONFIGURED = symptom(
    "PluginNotConfigured",
    "The DeviceConfig has no spec.devicePlugin. From 1.5, AMD's operator then runs no plugin.",
    "Set spec.devicePlugin.enableDevicePlugin in the DeviceConfig in Git",
)
NOTHING_ADVERTISED = side_effect(
    "NoGpuAdvertised",
    "The node has GPUs and offers none, and Git holds no device plugin for them.",
    "Enable a device plugin in Git, or expect the resource at 0",
)
RESOURCE_UNNAMED = blind_spot(
    "ResourceUnnamed",
    "A Module does not say what its device plugin advertises, so nothing is counted.",
    "Name the resource in the expectations",
)
NOTHING_PROVIDES = failure(
    "NothingProvides",
    "The group expects a resource that no object in Git provides on this node.",
    "Restore the object in Git, or remove the resource from the expectations",
)
UNDECLARED_RESOURCE = symptom(
    "UndeclaredResource",
    "The node advertises a GPU resource that its group does not declare.",
    "oc describe node {node}",
)
STALE_RESOURCE = wait(
    "StaleResource",
    "The node still advertises a device that nothing permits or provides any more.",
    "oc describe node {node}",
    Step.SETTLE,
    "the last edit of KubeVirt's allowlist or of the expectations",
)
LEFTOVERS = wait(
    "Leftovers",
    "Something is still on the node that Git no longer asks for.",
    "oc describe node {node}",
    Step.REBOOT,
    "the object's deletion, or the last change of the expectations",
)
MODULE_LEFT_BEHIND = failure(
    "ModuleLeftBehind",
    "AMD's operator does not delete its Module when a DeviceConfig stops managing the driver, so "
    "KMM goes on loading the old one. Deleting it unloads that driver on all its nodes at once.",
    "oc -n {namespace} delete modules.kmm.sigs.x-k8s.io {name}",
)
REMOVAL_STUCK = failure(
    "RemovalStuck",
    "A DeviceConfig that has left Git waits for its vfio worker, which fails and never ends.",
    "oc -n {namespace} delete pod {pod}",
)

MODULES_NOT_SEEN = blind_spot(
    "ModulesNotSeen",
    "KMM's records of the nodes were not read, so only their labels show a module left behind.",
    "Include nodemodulesconfigs in the dump",
)

NOT_PERMITTED = symptom(
    "NotPermitted",
    "KubeVirt's allowlist lacks the device under this name, so no VM can have it.",
    _HYPER_CONVERGED,
)
TWO_PROVIDERS = failure(
    "TwoProviders",
    "KubeVirt and a vendor's plugin both advertise one name, and a VM may get no device.",
    "Set externalResourceProvider on the entry in Git, or turn the vendor's plugin off",
)
VIRTUALIZATION_DOWN = symptom(
    "VirtualizationDown",
    "OpenShift Virtualization is not available, or does not schedule VMs on this node.",
    _HYPER_CONVERGED,
)
HANDLER_KEPT_OFF = failure(
    "VirtHandlerKeptOff",
    "A taint keeps virt-handler off the node, so no VM runs there, whatever it advertises.",
    "Tolerate the taint under spec.workloads.nodePlacement of the HyperConverged",
)
GUEST = blind_spot(
    "Guest",
    "Whether a VM boots with the device, and has a driver for it, is not in the API.",
    "Start a VM with the device",
)
PERMISSION_NOT_SEEN = blind_spot(
    "PermissionNotSeen",
    "Git holds no KubeVirt allowlist and none was read, so permission for VMs is not checked.",
    "Judge the HyperConverged manifest along with the others",
)
