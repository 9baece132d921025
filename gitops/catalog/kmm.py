"""Kernel Module Management's labels, pods and limits."""

import re

_PREFIX = "kmm.node.kubernetes.io/"
_READY_LABEL = re.compile(rf"{re.escape(_PREFIX)}([^.]+)\.(.+?)(?:\.version)?\.ready")
#: On a build and its pod.
MODULE_LABEL = _PREFIX + "module.name"
KERNEL_LABEL = _PREFIX + "target-kernel"
POD_TYPE_LABEL = _PREFIX + "pod-type"
#: On a pod that pulls an image.
IMAGE_OWNER_LABEL = _PREFIX + "image-owner"
PULL_TYPE_LABEL = _PREFIX + "pull-pod-type"
#: On a worker's pod: whether it loads or unloads.
ACTION_LABEL = _PREFIX + "worker-action"
#: For a Module's name and namespace together: both go into one label key.
MAX_NAME_LENGTH = 40
#: What built modules are copied into.
BASE_IMAGE = "registry.access.redhat.com/ubi9/ubi-minimal:9.6"
#: Kubernetes sets these on a node that is cordoned, rebooting or briefly out of reach. KMM unloads
#: a module under any taint that the Module does not tolerate.
PASSING_TAINTS = tuple(
    f"node.kubernetes.io/{name}"
    for name in ("network-unavailable", "not-ready", "unreachable", "unschedulable")
)


def ready_label(namespace: str, module: str) -> str:
    return f"{_PREFIX}{namespace}.{module}.ready"


def version_label(namespace: str, module: str) -> str:
    """A Module that has a version loads only where this label gives that version."""
    return f"{_PREFIX}version-module.{namespace}.{module}"


def worker_pod(node: str, module: str) -> str:
    return f"kmm-worker-{node}-{module}"


def owner_of_label(label: str) -> tuple[str, str] | None:
    """The namespace and name of the Module that a ready label speaks of."""
    match = _READY_LABEL.fullmatch(label)
    return (match[1], match[2]) if match else None
