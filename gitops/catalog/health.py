"""The node conditions and taints by which Kubernetes and the vendors' monitors report a fault."""

import re

#: Kubernetes sets such taints while a node is cordoned or in trouble, and takes them back.
TAINT_PREFIX = "node.kubernetes.io/"
#: While one is true, the scheduler sends no new pod. Each comes with this taint.
PRESSURE_CONDITIONS = {
    "DiskPressure": TAINT_PREFIX + "disk-pressure",
    "MemoryPressure": TAINT_PREFIX + "memory-pressure",
    "PIDPressure": TAINT_PREFIX + "pid-pressure",
    "NetworkUnavailable": TAINT_PREFIX + "network-unavailable",
}
CORDON_TAINT = TAINT_PREFIX + "unschedulable"
#: A node has these while it is down, and for a moment after.
DOWN_TAINTS = (TAINT_PREFIX + "not-ready", TAINT_PREFIX + "unreachable")
#: A controller lifts these soon after a node comes up.
STARTING_TAINTS = (
    *DOWN_TAINTS,
    *(f"node.cloudprovider.kubernetes.io/{name}" for name in ("uninitialized", "shutdown")),
)
OUT_OF_SERVICE_TAINT = TAINT_PREFIX + "out-of-service"
SCALE_DOWN_TAINT = "ToBeDeletedByClusterAutoscaler"
#: AMD's operator holds a node under it while it tries to repair a GPU.
REMEDIATION_TAINT = "amd-gpu-unhealthy"

# NVSentinel names a condition after its check, and sets it only for what it holds to be fatal.
# AMD's node-problem-detector rules are the site's to write, and its own all start alike.
_FAULT = re.compile(
    r"Gpu\w+(Watch|Error)|SysLogs\w+|NVSwitch(FatalError|Down)"
    r"|AMDGPU\w+"
)
_GOOD_NEWS = re.compile(
    r"(?<!Not)(Ready|Healthy|Available|Up|UpToDate|O[Kk]|Present|Installed|Loaded|Enabled|Active"
    r"|Running|Supported|Capable|Configured|Initialized|Registered|Passed)$"
)
_FAULT_REASON = "{}IsNotHealthy"
#: NVSentinel sets these in the same way, though the hardware may be well.
_NO_FAULT = ("CSPMaintenance", "NVSwitchNonFatalError")
#: True when NVSentinel cannot ask the GPUs.
MONITOR_CONDITIONS = ("GpuDcgmConnectivityFailure", "DCGMError")


def reports_hardware(condition_type: str, reason: str) -> bool:
    """Whether a condition of this type, when true, says that a device has failed."""
    if condition_type in (*_NO_FAULT, *MONITOR_CONDITIONS):
        return False
    is_named_so = _FAULT.fullmatch(condition_type) and not _GOOD_NEWS.search(condition_type)
    return bool(is_named_so) or reason == _FAULT_REASON.format(condition_type)
