"""The values of the node label in which an operator keeps the state of a driver's upgrade."""

QUEUED = "upgrade-required"
DONE = "upgrade-done"
FAILED = "upgrade-failed"
#: What the operator is at, in each state in which a node can stay for long.
WAITS = {
    "wait-for-jobs-required": "waits for workloads to end",
    "pod-deletion-required": "cannot evict the pods that use its devices",
    "drain-required": "cannot drain it",
    "validation-required": "waits for its validator",
}
