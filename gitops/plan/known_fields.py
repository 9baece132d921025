"""What a change of each field does: by the components' tables, and by those of the platform.

A field that no table lists is Unknown.
"""

from collections.abc import Mapping

from gitops.kube import kinds
from gitops.kube.kinds import Kind
from gitops.kube.objects import Key
from gitops.kube.paths import steps_of
from gitops.stack.field_effects import FieldEffect, Steps, fields_under
from gitops.stack.known_components import COMPONENTS
from gitops.stack.networks import NETWORK_KINDS
from gitops.stack.nfd import RULE_KINDS

_DISCOVERY = (
    fields_under(
        "operand", pods="image imagePullPolicy servicePort workerTolerations masterTolerations"
    )
    | fields_under("workerConfig.configData", pods="core.sleepInterval sources.pci sources.custom")
    | fields_under("", pods="topologyUpdater extraLabelNs")
)
NFD_RULE_FIELDS = ("name", "labels", "annotations", "matchFeatures", "matchAny")
_HOST_DEVICES = "permittedHostDevices.pciHostDevices permittedHostDevices.mediatedDevices"

_FIELDS: dict[Kind, Mapping[Steps, FieldEffect]] = {
    **{kind: fields for c in COMPONENTS for kind, fields in c.effects.items()},
    **dict.fromkeys(
        NETWORK_KINDS,
        fields_under(
            "",
            read="networkNamespace",
            new_pods="ipam master mode mtu resourceName vlan vlanQoS spoofChk trust linkState"
            " capabilities metaPlugins logLevel",
        ),
    ),
    kinds.IP_POOL: fields_under(
        "", new_pods="subnet gateway perNodeBlockSize exclusions routes nodeSelector"
    ),
    kinds.NODE_FEATURE_DISCOVERY: _DISCOVERY,
    **dict.fromkeys(
        RULE_KINDS,
        fields_under("rules", read=" ".join(NFD_RULE_FIELDS)),
    ),
    kinds.MACHINE_CONFIG: fields_under(
        "",
        read="kernelArguments kernelType extensions osImageURL config.storage.files"
        " config.systemd.units config.passwd.users config.ignition.version",
    ),
    kinds.MACHINE_CONFIG_POOL: fields_under(
        "", read="nodeSelector machineConfigSelector paused maxUnavailable"
    ),
    kinds.KUBELET_CONFIG: fields_under(
        "",
        read="machineConfigPoolSelector kubeletConfig logLevel autoSizingReserved"
        " tlsSecurityProfile",
    ),
    kinds.PERFORMANCE_PROFILE: fields_under(
        "",
        read="nodeSelector machineConfigLabel machineConfigPoolSelector cpu hugepages numa net"
        " additionalKernelArgs realTimeKernel kernelPageSize workloadHints hardwareTuning"
        " globallyDisableIrqLoadBalancing",
    ),
    kinds.MACHINE_OS_CONFIG: fields_under(
        "",
        read="machineConfigPool containerFile renderedImagePushSpec imageBuilder"
        " baseImagePullSecret renderedImagePushSecret",
    ),
    kinds.MACHINE_CONFIGURATION: fields_under("", none="nodeDisruptionPolicy"),
    kinds.NETWORK_ATTACHMENT: fields_under("", new_pods="config"),
    kinds.HYPER_CONVERGED: fields_under(". virtualization", read=_HOST_DEVICES)
    | fields_under("featureGates", none="disableMDevConfiguration")
    | fields_under(
        "workloads.nodePlacement deployment.nodePlacements.workload", pods="tolerations"
    ),
    kinds.KUBEVIRT: fields_under("configuration", read=_HOST_DEVICES),
    kinds.REGISTRY_CONFIG: fields_under(
        "", pods="managementState storage replicas rolloutStrategy"
    ),
    kinds.SUBSCRIPTION: fields_under(
        "",
        read="channel source sourceNamespace installPlanApproval name",
        pods="config",
        none="startingCSV",
    ),
    kinds.OPERATOR_GROUP: fields_under(
        "", pods="targetNamespaces selector", none="upgradeStrategy"
    ),
    kinds.NAMESPACE: {},
}
_BY_NAME = {(kind.group, kind.name): fields for kind, fields in _FIELDS.items()}


def knows(key: Key) -> bool:
    return (key.group, key.kind) in _BY_NAME


def fields_with(key: Key, effect: FieldEffect) -> list[Steps]:
    return [s for s, found in _BY_NAME.get((key.group, key.kind), {}).items() if found is effect]


def effect_of(key: Key, steps: Steps) -> FieldEffect | None:
    """A block that comes or goes as one value does the worst that any field of it does."""
    fields = _BY_NAME.get((key.group, key.kind), {})
    covering = (fields[steps[:n]] for n in range(len(steps), 0, -1) if steps[:n] in fields)
    below = (effect for path, effect in fields.items() if path[: len(steps)] == steps)
    return next(covering, None) or min(below, key=lambda effect: effect.value, default=None)


def may_disrupt(key: Key, path: str) -> bool:
    """Whether some value of a field, named as reports print it, would touch what runs."""
    steps = tuple(steps_of(path.partition("[")[0]))
    harmless = (FieldEffect.NONE, FieldEffect.NEW_PODS, FieldEffect.NEW_IMAGES)
    has_fields = bool(_BY_NAME.get((key.group, key.kind))) and steps[:1] == ("spec",)
    return has_fields and (len(steps) == 1 or effect_of(key, steps) not in harmless)
