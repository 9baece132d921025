"""The fields that the judge reads of objects that Git does not hold.

A field that changes by itself, such as a heartbeat or a restart count, is left out on purpose:
an object that trims to the same value wakes nobody.
"""

from gitops.catalog import hosted, marks, openshift, sriov
from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.stack.known_components import STACK_KINDS


def _under(parent: str, *children: str) -> tuple[str, ...]:
    return tuple(f"{parent}.{child}" for child in children)


def _annotations(*keys: str) -> tuple[str, ...]:
    return tuple(f"metadata.annotations[{key}]" for key in keys)


TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"

#: The least that is kept of any object.
NAME_AND_LABELS = _under("metadata", "name", "namespace", "uid", "labels")
_IDENTITY = (
    *NAME_AND_LABELS,
    *_under("metadata", "creationTimestamp", "deletionTimestamp"),
    *_under("metadata.ownerReferences", "kind", "name", "uid", "controller"),
    *_annotations(marks.ARGO_TRACKING),
)
_CHANGES = ("metadata.generation", *_under("metadata.managedFields", "time", "subresource"))
_CONDITIONS = _under(
    "status.conditions", "type", "status", "reason", "message", "lastTransitionTime"
)
_CONTAINER_STATUS = (
    *("name", "ready", "state.running.startedAt"),
    *_under("state.waiting", "reason", "message"),
    *_under("state.terminated", "reason", "exitCode", "message"),
    *_under("lastState.terminated", "reason", "exitCode", "message"),
)
_NODE_FEATURES = (
    f"spec.labels[{hosted.MARK_LABEL}]",
    "spec.features.flags[kernel.loadedmodule]",
    "spec.features.instances[network.device].elements.attributes.name",
    *(
        f"spec.features.instances[pci.device].elements.attributes[{attribute}]"
        for attribute in ("vendor", "device", "class", "iommu_group/type")
    ),
)
_WHOLE_STATE = (*_CHANGES, "spec", "status")

_FIELDS: dict[Kind, tuple[str, ...]] = {
    **dict.fromkeys(STACK_KINDS, _WHOLE_STATE),
    kinds.NODE_FEATURE_RULE: (*_CHANGES, "spec"),
    kinds.UPSTREAM_NODE_FEATURE_RULE: (*_CHANGES, "spec"),
    kinds.NODE: (
        *_annotations(openshift.CURRENT_CONFIG, openshift.DESIRED_CONFIG),
        *_annotations(openshift.CURRENT_IMAGE, openshift.DESIRED_IMAGE),
        *_annotations(openshift.CONFIG_STATE, openshift.CONFIG_REASON),
        *_under("spec", "unschedulable", "taints"),
        *_under("status", "allocatable", "capacity"),
        *_CONDITIONS,
        *_under("status.nodeInfo", "bootID", "kernelVersion", "osImage"),
    ),
    kinds.POD: (
        *_under("spec", "nodeName", "containers.name", "containers.image"),
        # A pod that is not yet scheduled names its node here alone.
        "spec.affinity.nodeAffinity",
        *_under("spec", "nodeSelector", "containers.resources.limits.memory"),
        *_under("spec", "initContainers.name", "initContainers.image", "imagePullSecrets.name"),
        *_under("spec.volumes.configMap", "name", "optional"),
        *_under("spec.volumes.secret", "secretName", "optional"),
        *_under("status", "phase", "reason", "message"),
        *_CONDITIONS,
        *_under("status.containerStatuses", *_CONTAINER_STATUS),
        *_under("status.initContainerStatuses", *_CONTAINER_STATUS),
    ),
    kinds.DAEMON_SET: (
        *_CHANGES,
        *_annotations(TEMPLATE_GENERATION),
        *_under("spec", "updateStrategy.type", "template.metadata.labels"),
        *_under("spec.template.spec", "nodeSelector", "affinity.nodeAffinity", "tolerations"),
        *_under("spec.template.spec", "containers.name", "containers.image"),
        *_under("spec.template.spec", "containers.env.name", "containers.env.value"),
        *_under("spec.template.spec.volumes.configMap", "name", "optional", "items.key"),
        *_under("spec.template.spec", "containers.resources", "imagePullSecrets.name"),
        "spec.template.spec.serviceAccountName",
        "status.observedGeneration",
    ),
    kinds.DEPLOYMENT: (*_CHANGES, *_CONDITIONS, "spec.replicas", "status.availableReplicas"),
    kinds.RESOURCE_SLICE: (
        *_CHANGES,
        *_under("spec", "driver", "nodeName", "pool"),
        *_under("spec.devices", "name", "attributes", "taints", "consumesCounters", "basic"),
    ),
    kinds.DEVICE_CLASS: ("spec.selectors",),
    kinds.DEVICE_TAINT_RULE: ("spec",),
    kinds.CONTROLLER_REVISION: ("revision",),
    kinds.EVENT: (
        "reason",
        "message",
        "lastTimestamp",
        *_under("involvedObject", "kind", "name", "uid"),
    ),
    kinds.IMAGE_STREAM: ("spec.tags.name", "status.tags.tag"),
    kinds.BUILD: _under("status", "phase", "reason", "message", "logSnippet"),
    kinds.CLUSTER_OPERATOR: _CONDITIONS,
    kinds.CLUSTER_VERSION: ("spec.clusterID", "status.desired.version", *_CONDITIONS),
    kinds.REGISTRY_CONFIG: _under("spec", "managementState", "storage"),
    kinds.MACHINE_CONFIG: (*_CHANGES, "spec"),
    kinds.KUBELET_CONFIG: (*_CHANGES, "spec"),
    kinds.SRIOV_POOL_CONFIG: (*_CHANGES, "spec"),
    # managedFields says who paused it.
    kinds.MACHINE_CONFIG_POOL: (
        "metadata.managedFields",
        "spec",
        "status.configuration.name",
        *_CONDITIONS,
    ),
    kinds.SUBSCRIPTION: (
        *_CHANGES,
        *_under("spec", "name", "channel", "source"),
        *_under("status", "state", "installedCSV", "currentCSV", "installPlanRef.name"),
        *_CONDITIONS,
    ),
    kinds.CSV: (
        *_annotations(*openshift.OPERATOR_PROPERTIES),
        *_under("status", "phase", "reason", "message", "lastTransitionTime"),
        *_under("status.conditions", "phase", "reason", "lastTransitionTime"),
    ),
    kinds.INSTALL_PLAN: ("spec.approval", "spec.approved", "status.phase"),
    kinds.NODE_FEATURE: _NODE_FEATURES,
    kinds.UPSTREAM_NODE_FEATURE: _NODE_FEATURES,
    kinds.NODE_MODULES_CONFIG: _WHOLE_STATE,
    kinds.MODULE_IMAGES_CONFIG: (*_CHANGES, "status"),
    kinds.MODULE_BUILD_SIGN_CONFIG: (
        *_CHANGES,
        *_under("spec.images", "image", "sign.keySecret.name"),
        "status",
    ),
    kinds.SRIOV_NODE_STATE: (
        *_WHOLE_STATE,
        *_annotations(sriov.CURRENT_STATE, sriov.DESIRED_STATE),
    ),
    kinds.NETWORK_ATTACHMENT: ("spec.config", *_annotations(sriov.RESOURCE_ANNOTATION)),
}

# One node's trouble rewrites these statuses. The judge reads neither their counts nor the time of
# that write, and a watch that kept them would have every other node judged again.
_TALLIES: dict[tuple[str, str], tuple[str, ...]] = {
    (kind.group, kind.name): tuple(keys.split())
    for kind, keys in (
        (kinds.DAEMON_SET, "numberReady numberAvailable numberUnavailable updatedNumberScheduled"),
        (kinds.DEVICE_CONFIG, "driver devicePlugin metricsExporter configManager"),
        (kinds.MODULE, "moduleLoader devicePlugin dra"),
        (kinds.MACHINE_CONFIG_POOL, "readyMachineCount unavailableMachineCount"),
    )
}


def tallies(kind: Kind) -> tuple[str, ...] | None:
    return _TALLIES.get((kind.group, kind.name))


def kept_fields(kind: Kind) -> tuple[str, ...]:
    known = kinds.KNOWN.get((kind.group, kind.name), kind)
    return _IDENTITY + _FIELDS.get(known, ())
