"""Reasons about devices that DRA hands out."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import blind_spot, failure, symptom, unknown, wait

PLUGIN_LOGS = "oc -n {namespace} logs {pod}"
_PLUGIN_CLOCK = "the plugin's pod or the node becoming Ready"
_SLICES = "oc get resourceslices --field-selector spec.nodeName={node} -o yaml"
_CLASSES = "oc get deviceclasses -o yaml"

SLICES_MISSING = wait(
    "SlicesMissing",
    "The DRA driver has no ResourceSlice for the node. Its plugin can be Ready without one.",
    PLUGIN_LOGS,
    Step.SETTLE,
    _PLUGIN_CLOCK,
)
SLICES_STALE = wait(
    "SlicesStale",
    "A ResourceSlice was written before the node last booted. The scheduler still allocates it.",
    PLUGIN_LOGS,
    Step.SETTLE,
    _PLUGIN_CLOCK,
)
POOL_INCOMPLETE = wait(
    "PoolIncomplete",
    "The newest generation of the node's pool lacks a slice, or lists a device twice.",
    _SLICES,
    Step.SETTLE,
    "the last write to one of its slices",
)
DEVICE_TAINTED = failure(
    "DeviceTainted",
    "The driver or a DeviceTaintRule has tainted a device, so that no usual claim gets it.",
    _SLICES,
)
DEVICE_CLASS_MISSING = symptom(
    "DeviceClassMissing", "No DeviceClass selects a device, so no claim can ask for it.", _CLASSES
)
CONTROLLER_MISSING = wait(
    "ControllerMissing",
    "The controller of NVIDIA's compute domains has no pod, so no domain forms.",
    "oc -n {namespace} describe deployment nvidia-dra-driver-controller",
    Step.SETTLE,
    "the GPUCluster's last change",
)
SELECTOR_NOT_EVALUATED = unknown(
    "SelectorNotEvaluated",
    "The answer depends on a device selector with more of CEL than comparisons of the driver's "
    "name and of plain attributes.",
    _CLASSES,
)
DRA_NOT_SERVED = unknown(
    "DraNotServed",
    "The cluster does not serve resource.k8s.io/v1, which came with OpenShift 4.21.",
    "oc api-resources --api-group resource.k8s.io",
)
CLAIM_NOT_RELEASED = wait(
    "ClaimNotReleased",
    "A pod with a claim cannot end, since the kubelet plugin left the node before it.",
    "oc -n {namespace} delete pod {pod} --force",
    Step.POD,
    "the pod's deletion",
)
HEALTH_NOT_PUBLISHED = blind_spot(
    "HealthNotPublished",
    "The DRA driver looks for GPUs as it starts, and goes on offering one that fails later.",
    "Run a health monitor that sets a node condition",
)
