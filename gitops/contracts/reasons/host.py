"""Reasons about a node, its machine config and its hardware."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import (
    blind_spot,
    failure,
    side_effect,
    symptom,
    unknown,
    wait,
    warning,
)

DESCRIBE_NODE = "oc describe node {node}"
SET_LABEL = "oc label node {node} --overwrite {label}"
_DESCRIBE_POOL = "oc describe machineconfigpool {pool}"
_ROLLOUT_CLOCK = "the pool's Updating condition, or the last node to come back updated"

NODE_MISSING = failure("NodeMissing", "A listed node is not in the cluster.", "oc get nodes")
NODE_NOT_READY = failure(
    "NodeNotReady",
    "The kubelet does not report Ready, so all else that the API holds of the node may be stale.",
    DESCRIBE_NODE,
)
NODE_STARTING = wait(
    "NodeStarting",
    "A node that has just registered or come back is not yet up, or still has a taint for that.",
    DESCRIBE_NODE,
    Step.POD,
    "the node's creation, or its becoming Ready",
)
NODE_LEAVING = wait(
    "NodeLeaving",
    "The node is being deleted or scaled down, and takes no new pods.",
    DESCRIBE_NODE,
    Step.REBOOT,
    "the deletion, or the autoscaler's taint",
)
TAKES_NO_PODS = failure(
    "NodeTakesNoPods",
    "The node is short of disk, memory or process ids, has no network, or is out of service.",
    DESCRIBE_NODE,
)
HARDWARE_FAULT = failure(
    "HardwareFault",
    "A health monitor reports a fault in a node condition, or holds the node for repair.",
    DESCRIBE_NODE,
)
MONITOR_BLIND = side_effect(
    "HealthMonitorBlind",
    "A health monitor cannot ask the node's devices, so it would miss a fault.",
    "oc get pods --all-namespaces --field-selector spec.nodeName={node}",
)
CORDONED = failure(
    "Cordoned",
    "The node takes no new pods, and no operator is the cause.",
    "oc adm uncordon {node}",
)
OPERATOR_AT_WORK = wait(
    "OperatorAtWork",
    "An operator has cordoned or is rebooting the node, to change a driver or a device.",
    DESCRIBE_NODE,
    Step.REBOOT,
    "the cordon, the node going down, or the last change that the operator was given",
)
CONFIG_UPDATING = wait(
    "ConfigUpdating",
    "The machine config operator is draining, updating or rebooting the node.",
    _DESCRIBE_POOL,
    Step.REBOOT,
    _ROLLOUT_CLOCK,
)
CONFIG_QUEUED = wait(
    "ConfigQueued",
    "The node lacks host settings from Git, and waits its turn in the pool's rollout.",
    _DESCRIBE_POOL,
    Step.REBOOT,
    _ROLLOUT_CLOCK,
)
CONFIG_NOT_RENDERED = wait(
    "ConfigNotRendered",
    "The pool's target does not yet hold the MachineConfigs from Git.",
    _DESCRIBE_POOL,
    Step.SETTLE,
    "the last change of those MachineConfigs, if it is later than the target",
)
CONFIG_DEGRADED = failure(
    "ConfigDegraded", "The machine config daemon has given up on the node.", DESCRIBE_NODE
)
CONFIG_UNPROVED = failure(
    "ConfigUnproved",
    "The node names no rendered MachineConfig that exists, or its state is not Done.",
    DESCRIBE_NODE,
)
CONFIG_OVERRIDDEN = failure(
    "ConfigOverridden",
    "Another MachineConfig writes the same file or setting later, and wins silently.",
    "oc get machineconfig {name} -o yaml",
)
HUGE_PAGES_WRONG = wait(
    "HugePagesWrong",
    "The node has another number of huge pages than Git reserves. A kernel that is short of "
    "memory boots with fewer.",
    "oc debug node/{node} -- chroot /host journalctl -k --grep HugeTLB",
    Step.SETTLE,
    "the last change of the PerformanceProfile that reserves them, if one does",
)
DRAIN_BLOCKED = failure(
    "DrainBlocked",
    "The node could not be drained, most often because of a disruption budget.",
    "oc get poddisruptionbudgets --all-namespaces",
)
POOL_PAUSED = failure(
    "PoolPaused",
    "The node lacks host settings from Git, and its pool is paused. Unpausing reboots nodes.",
    _DESCRIBE_POOL,
)
POOL_DEGRADED = failure(
    "PoolDegraded", "The pool cannot render its config, or is stuck on a node.", _DESCRIBE_POOL
)
POOL_CONFLICT = failure(
    "PoolConflict",
    "Two custom pools select the node, so neither manages it.",
    "oc get node {node} --show-labels",
)
WRONG_POOL = failure(
    "WrongPool",
    "The node is not in the pool that carries its group's host settings. Joining it reboots it.",
    _DESCRIBE_POOL,
)
HOST_SETTING_WRONG = symptom(
    "HostSettingWrong",
    "The node's machine config does not suit the mode: IOMMU, blacklist or vfio-pci ids.",
    "Correct the MachineConfig in Git. The change reboots the pool",
)
UPDATE_QUEUED = warning(
    "UnrelatedUpdateQueued",
    "The pool has an update for the node that leaves the settings from Git as they are.",
    _DESCRIBE_POOL,
)
NODE_POOL_BEHIND = wait(
    "NodePoolBehind",
    "A hosted cluster's node does not show the mark of its group's host settings. Its NodePool "
    "lacks them, or has yet to replace or reboot it.",
    "Apply {file} on the management cluster, and list it in the NodePool's spec.config",
    Step.REBOOT,
    "the last change of the expectations, or the last node to come back with the settings",
)
NODE_POOL_UNPROVED = unknown(
    "NodePoolUnproved",
    "Only NFD's worker can show which host settings a hosted cluster's node has, and none runs.",
    "oc -n {namespace} get pods -o wide --field-selector spec.nodeName={node}",
)
NODE_POOL_EXTRA = warning(
    "NodePoolExtraSettings",
    "A hosted cluster's node has host settings of ours, and its group states none.",
    "Take the ConfigMap out of the NodePool's spec.config, which replaces or reboots its nodes",
)

LABEL_MISSING = wait(
    "LabelMissing",
    "The node lacks a label by which an operator selects it. NFD or an admin sets it.",
    "oc get node {node} --show-labels",
    Step.SETTLE,
    "the node or its NFD worker becoming Ready, or the last change of NFD's rules",
)
LABEL_STALE = wait(
    "OsLabelStale",
    "NFD's labels name another OS or kernel than the node runs, so drivers are built for that one.",
    "oc -n {namespace} get pods -o wide --field-selector spec.nodeName={node}",
    Step.SETTLE,
    "the node becoming Ready",
)
DEVICES_DIFFER = failure(
    "DevicesDiffer",
    "NFD sees none of the vendor's PCI devices, or another number than the group states.",
    "oc debug node/{node} -- chroot /host lspci -nn",
)
FEATURES_STALE = unknown(
    "NodeFeaturesStale",
    "NFD's last report counts against the node, and its worker is not there to bring a new one.",
    "oc -n {namespace} get pods -o wide --field-selector spec.nodeName={node}",
)
DISCOVERY_DOWN = side_effect(
    "DiscoveryDown",
    "The node's NFD worker is missing or not Ready, so its labels are not kept current, and a lost "
    "module or card would not show.",
    "oc -n {namespace} get pods -o wide",
)

FIRMWARE = blind_spot(
    "Firmware",
    "BIOS settings (IOMMU, SR-IOV, ARI, ACS, Secure Boot) are not in the API.",
    "Check them in the server's management console",
)
BOOTED_STATE = blind_spot(
    "BootedState",
    "Host settings are proved from the rendered MachineConfig that the node reports, not from its "
    "disk or its real kernel command line.",
    "Read /proc/cmdline on the node",
)
HOST_SETTINGS_NOT_SEEN = blind_spot(
    "HostSettingsNotSeen",
    "The config that a node booted was not read, so its IOMMU and blacklist are not checked.",
    "Include the rendered MachineConfigs in the dump",
)
NO_MACHINE_CONFIG_API = blind_spot(
    "NoMachineConfigApi",
    "The cluster has no MachineConfigs or pools, as under a hosted control plane or on plain "
    "Kubernetes, so host settings are not checked.",
    "Check the NodePool on the management cluster, or whatever else configures the hosts",
)
NODE_POOL_NOT_SEEN = blind_spot(
    "NodePoolNotSeen",
    "The NodePools are on the management cluster. A mark on a node's disk shows that it got Git's "
    "host settings, and huge pages are counted. Its real kernel command line, its kubelet's "
    "settings, other ConfigMaps that override ours, and a rollout to come do not show.",
    "Read the NodePool's conditions on the management cluster, and /proc/cmdline on the node",
)
NO_FEATURES = blind_spot(
    "NoNodeFeatures",
    "Some nodes have no current NodeFeature, so their PCI devices and loaded modules are not "
    "cross-checked.",
    "Include NFD's namespace in the dump, and keep its workers running",
)
