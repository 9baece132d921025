"""Rules that several parts of the stack can break."""

from gitops.catalog import releases
from gitops.kube.fields import Obj, text
from gitops.lint.findings import error, warning
from gitops.lint.manifest_set import Fault, Faults

PCI_ID_FORM = error(
    "pci-id-form",
    "A PCI id in a form that matches no device, such as upper case or `0x` in an NFD rule.",
    "Write each id as four lower-case hex digits, in quotes",
)
PCI_ID_MISMATCH = error(
    "pci-id-mismatch",
    "NFD, vfio-pci and KubeVirt disagree on a card's id, or a card's id stands for its VF's.",
    "Use the id of the function that is passed through, in every place",
)
RESOURCE_MISMATCH = error(
    "resource-name-mismatch",
    "KubeVirt, a network or the expectations name a resource that the plugins do not advertise.",
    "Use the name that the plugin advertises",
)
OVERLAP = error(
    "overlapping-selectors",
    "Two groups, pools, DeviceConfigs or NVIDIADrivers claim one node, or two resources one NIC.",
    "Give each a selector that the other's nodes do not match",
)
IGNORED_FIELD = warning(
    "ignored-field",
    "A field that is valid and has no effect.",
    "Remove the field",
)
BAD_VERSION = error(
    "known-bad-version",
    "A version of a driver, a plugin or an operator that is known to fail here.",
    "Use a later version",
)
REPORTED_VERSION = warning(
    "reported-bad-version",
    "A version of DOCA or of GPUDirect Storage that is reported to fail on OpenShift.",
    "Use a later version",
)
NO_PLUGIN = warning(
    "no-device-plugin",
    "A DeviceConfig has no `devicePlugin`, and so from release 1.5 advertises nothing. Or NVIDIA's "
    "plugin is off, and a group expects GPUs.",
    "Add devicePlugin with enableDevicePlugin: true, or false if that is meant",
)
CARD_MISMATCH = error(
    "card-mismatch",
    "A MIG layout, a vGPU type, a partition or a mode that the nodes' card does not have.",
    "Use one that the support table lists for the card",
)
UNSUPPORTED = warning(
    "unsupported",
    "A channel, version, image or setting outside what its vendor offers or supports here.",
    "Use one that the vendor supports",
)
HELD_UPGRADE = warning(
    "upgrade-not-as-stated",
    "The operator will not roll a new driver out in the way that the manifests say.",
    "Change the upgrade policy",
)
REFUSED = error(
    "refused-by-operator",
    "Settings that pass the schema, and that the operator or its webhook refuses.",
    "Change one of the settings",
)


def reported(component: str, obj: Obj, *place: str) -> Faults:
    if failure := releases.FAILING.get((component, version := text(obj, *place))):
        yield Fault(
            f"{component} {version} {failure.symptom}",
            place,
            f"Use {failure.way_out}",
            failure.symptom,
        )
