"""Why a node has no vGPUs."""

import re

from gitops.catalog import nvidia, vgpu
from gitops.contracts.reasons import devices, symptoms
from gitops.judge.causes.case import Case, logs, restart
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands import containers
from gitops.kube.quoting import some
from gitops.stack.nvidia import ClusterPolicy
from gitops.stack.nvidia.vgpu import VgpuConfig, config_on

rule = Table()
_SOURCE = "NVIDIA/vgpu-device-manager:"
_FAILED = symptoms.of(devices.LAYOUT_FAILED).at("Vgpu")
#: From this kernel, the manager gives a card with virtual functions no mediated devices.
_WITHOUT_MDEV = (6, 8)


def _config(case: Case) -> VgpuConfig | None:
    policy = case.of(ClusterPolicy)
    return config_on(case.context.desired, policy.manifest, case.node.labels) if policy else None


def _choose(case: Case, choices: list[str]) -> str:
    if case.context.has_spec and nvidia.VGPU_CONFIG_LABEL in case.node.group.labels:
        return f"Correct gpu.model in the spec, or set gpu.vgpu.type to one of {some(choices, 6)}"
    step = case.fill(f"Set the label {nvidia.VGPU_CONFIG_LABEL} of {{node}} to one of ")
    return step + some(choices, 6)


@rule(
    "VgpuConfigUnknown",
    _FAILED,
    "The node's label names a vGPU config that the device manager's ConfigMap does not have.",
    _SOURCE + "cmd/nvidia-k8s-vgpu-dm/main.go",
)
def config_unknown(case: Case) -> Diagnosis | None:
    if not ((config := _config(case)) and config.own) or config.name in config.own:
        return None
    evidence = f"the node asks for {config.name}, which ConfigMap {config.config_map} lacks"
    return Diagnosis(evidence, _choose(case, sorted(config.own)))


@rule(
    "VgpuTypeOfOtherCard",
    _FAILED,
    "The node is labelled for a vGPU type that its card does not have.",
    _SOURCE + "pkg/vgpu/config.go",
)
def type_of_other_card(case: Case) -> Diagnosis | None:
    config, cards = _config(case), case.cards(nvidia.VENDOR_ID)
    if not (config and config.stock_type and cards):
        return None
    types = [name for card in cards for name in vgpu.types_with_ids(card.ids)]
    if not types or config.name in types:
        return None
    return Diagnosis(f"{cards[0].name} has no vGPU type {config.name}", _choose(case, types))


@rule(
    "VgpuWithoutMdev",
    _FAILED,
    "On this kernel the driver has no mediated devices, and the device manager makes no other.",
    "NVIDIA/gpu-operator#2594",
)
def without_mdev(case: Case) -> Diagnosis | None:
    kernel = case.node.info("kernelVersion")
    series = tuple(map(int, re.findall(r"\d{1,4}", kernel)[:2]))
    has_vfs = any(vgpu.uses_vfs(card) for card in case.cards(nvidia.VENDOR_ID))
    if series < _WITHOUT_MDEV or not has_vfs:
        return None
    return Diagnosis(
        f"on kernel {kernel}, the driver offers this card's vGPUs through its own VFIO interface",
        f"If its log says 'no parent devices', use an earlier kernel: {logs(case.pod)}",
    )


@rule(
    "VgpuChangeNotRetried",
    _FAILED,
    "The device manager has failed with the previous vGPUs in place, and does not try again.",
    _SOURCE + "cmd/nvidia-k8s-vgpu-dm/main.go",
)
def not_retried(case: Case) -> Diagnosis | None:
    offer = config.offer() if (config := _config(case)) else None
    previous = [name for name in case.node.advertised_gpus if offer and not offer.allows(name)]
    if not (previous and case.pod):
        return None
    return Diagnosis(
        f"the node still has {', '.join(previous)}, which cannot be removed while a VM holds one",
        f"Stop the node's VMs, then restart the device manager: {restart(case.pod)}",
    )


@rule(
    "VgpuHasNoParents",
    symptoms.POD_FAILS.at("Vgpu", "Validator"),
    "The vGPU manager is loaded, and the cards offer nothing to make mediated devices on.",
    "NVIDIA/gpu-operator:cmd/nvidia-validator/main.go",
    late=True,
)
def no_parents(case: Case) -> Diagnosis | None:
    is_waiting = containers.telling_container(case.pod) == "vgpu-manager-validation"
    if not (is_waiting and nvidia.VGPU_MODULE in case.seen.modules):
        return None
    return Diagnosis(
        f"{nvidia.VGPU_MODULE} is loaded, and the validator still waits for mediated parents or "
        "for all of the cards' virtual functions",
        "Turn SR-IOV on in the BIOS, and put a card with display ports in its displayless mode",
    )
