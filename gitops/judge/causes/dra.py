"""Why a DRA driver's devices cannot be claimed."""

from gitops.catalog.vendors import DRA_DRIVERS
from gitops.contracts.reasons import dra, symptoms
from gitops.contracts.reasons.symptoms import NO_MODULE, POD_FAILS, WRONG_COUNT
from gitops.judge.causes.case import Case, command, logs
from gitops.judge.causes.devices import gpu_count
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.dra import devices_on
from gitops.kube import kinds
from gitops.kube.fields import items, text
from gitops.kube.objects import name_of
from gitops.stack.dra import device_type

rule = Table()
_NVIDIA_DRIVER = "kubernetes-sigs/dra-driver-nvidia-gpu:cmd/gpu-kubelet-plugin/"
_AMD_OPERATOR = "ROCm/gpu-operator:internal/controllers/"

rule.by_words(
    "ClaimsHoldTheDriver",
    POD_FAILS.at("Driver") | NO_MODULE,
    "Pods hold claims on the GPUs, so the driver cannot be replaced.",
    "NVIDIA/k8s-driver-manager:cmd/driver-manager/main.go",
    r"still hold GPU (resource )?claims",
    "Stop the pods on {node} that hold ResourceClaims",
)


@rule(
    "DriverTaintedDevice",
    symptoms.of(dra.DEVICE_TAINTED),
    "The DRA driver took a GPU out of use, at a critical error or because the GPU is lost.",
    f"{_NVIDIA_DRIVER}device_health.go",
)
def tainted_by_driver(case: Case) -> Diagnosis | None:
    driver = case.subject.resource
    for device in devices_on(case.context, case.node.name, driver):
        for taint in items(device.fields, "taints"):
            if text(taint, "key").startswith(f"{driver}/") and taint.get("effect") != "None":
                step = "Drain the node and have that GPU reset or replaced. The error is in: "
                return Diagnosis(
                    f"the driver itself reports {device.name} as faulty",
                    case.fill(step + "oc debug node/{node} -- chroot /host dmesg"),
                )
    return None


@rule(
    "DeviceClassLost",
    symptoms.of(dra.DEVICE_CLASS_MISSING),
    "The driver's own DeviceClass is gone or edited. Its operator makes one that is missing.",
    f"{_AMD_OPERATOR}device_config_reconciler.go",
)
def class_lost(case: Case) -> Diagnosis | None:
    if not (vendor := DRA_DRIVERS.get(case.subject.resource)):
        return None
    restart = f"restart the pod of the {vendor.operator.title}, which makes it again"
    if not (own := case.snapshot.get(kinds.DEVICE_CLASS, case.subject.resource)):
        evidence = f"DeviceClass {case.subject.resource} is not in the cluster"
        return Diagnosis(evidence, f"Apply that class, or {restart}")
    step = command("oc delete deviceclass {name}", name=name_of(own))
    return Diagnosis(
        f"the selectors of DeviceClass {name_of(own)} leave them out",
        f"Correct the class, or delete it and {restart}: {step}",
    )


@rule(
    "PluginMissesCard",
    WRONG_COUNT,
    "All GPUs are on the PCI bus, and the kubelet plugin found only some as it started.",
    f"{_NVIDIA_DRIVER}nvlib.go",
)
def plugin_misses_card(case: Case) -> Diagnosis | None:
    vendor = DRA_DRIVERS.get(case.subject.resource)
    if not (vendor and vendor.dra and case.pod):
        return None
    held, seen = devices_on(case.context, case.node.name, vendor.dra.name), gpu_count(case, vendor)
    are_whole = all(device_type(device) == vendor.dra.whole_type for device in held)
    if not (are_whole and len(held) < seen == case.subject.count):
        return None
    return Diagnosis(
        f"NFD sees all {seen} GPUs on the PCI bus, and the plugin found {len(held)}",
        f"See which card it lacks, then look that up in the node's dmesg: {logs(case.pod)}",
    )
