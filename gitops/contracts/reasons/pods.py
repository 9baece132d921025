"""Reasons about an operand's pod on one node."""

from gitops.contracts.expectations import Step
from gitops.contracts.reasons.registry import failure, side_effect, symptom, wait

DESCRIBE_POD = "oc -n {namespace} describe pod {pod}"
_DESCRIBE_DAEMON_SET = "oc -n {namespace} describe daemonset {name}"
LOGS = "oc -n {namespace} logs {pod} -c {container}"
_POD_CLOCK = "the pod's Ready condition, or its node's driver pod becoming Ready"

OPERAND_MISSING = wait(
    "OperandMissing",
    "The operator has made no DaemonSet for this node. An operator can run and make nothing.",
    "oc -n {namespace} get daemonsets,pods",
    Step.SYNC,
    "the last edit or the Ready condition of the operator's object, or the node becoming Ready",
)
POD_MISSING = wait(
    "PodMissing",
    "The DaemonSet has no pod on the node, or does not select it.",
    _DESCRIBE_DAEMON_SET,
    Step.SETTLE,
    "the DaemonSet's last change, or the node becoming Ready",
)
POD_TERMINATING = wait(
    "PodTerminating",
    "The node's only pod is being deleted, even if it still says Ready.",
    DESCRIBE_POD,
    Step.POD,
    "the pod's deletion",
)
POD_NOT_READY = wait(
    "PodNotReady", "The pod is not scheduled or not Ready.", DESCRIBE_POD, Step.POD, _POD_CLOCK
)
DRIVER_STARTING = wait(
    "DriverStarting",
    "The driver pod is building or loading its modules.",
    LOGS,
    Step.DRIVER,
    _POD_CLOCK,
)
ROLLING_OUT = wait(
    "RollingOut",
    "The DaemonSet has changed, and this node's pod has not been replaced yet.",
    "oc -n {namespace} rollout status daemonset/{name}",
    Step.POD,
    "the DaemonSet's last change, or the newest replacement to become Ready",
)
POD_OUTDATED = failure(
    "PodOutdated",
    "The pod is from an old revision, and its DaemonSet replaces pods only when they are deleted.",
    "oc -n {namespace} delete pod {pod}",
)
POD_CRASHING = symptom("PodCrashing", "A container of the pod fails or cannot start.", LOGS)
IMAGE_PULL_FAILED = failure("ImagePullFailed", "An image cannot be pulled.", DESCRIBE_POD)
SCC_DENIED = failure(
    "SccDenied",
    "No SecurityContextConstraints admit the pod, so it was never created.",
    _DESCRIBE_DAEMON_SET,
)
POD_REFUSED = failure(
    "PodRefused", "Admission refuses the pod, for a quota or a policy.", _DESCRIBE_DAEMON_SET
)
TAINT_NOT_TOLERATED = failure(
    "TaintNotTolerated",
    "A taint keeps a driver or a plugin off the node.",
    "Tolerate the taint in the object that makes the pod, or remove it from the node",
    "List the taint under tolerateTaints in the spec, or remove it from the node",
)
OPERAND_ASTRAY = side_effect(
    "OperandNotAsInGit",
    "An operand lacks a setting that Git gives it, or runs though Git has turned it off. Devices "
    "work all the same.",
    "oc -n {namespace} get pods,daemonsets",
)
SIDE_OPERAND_DOWN = side_effect(
    "SideOperandDown",
    "A labeller or an exporter is not running. Devices work without it.",
    "oc -n {namespace} get pods -o wide --field-selector spec.nodeName={node}",
)
