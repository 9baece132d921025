"""vGPUs: the manager's image, the types that nodes are labelled for, and KubeVirt's entries."""

from collections.abc import Iterator

from gitops.catalog import nvidia, operators, vgpu
from gitops.contracts.reasons import symptoms
from gitops.errors import did_you_mean
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, text
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules import kubevirt
from gitops.lint.rules.shared import CARD_MISMATCH, IGNORED_FIELD, REFUSED, RESOURCE_MISMATCH
from gitops.stack.nvidia import ClusterPolicy, GpuDriver, read_cluster_policy, read_driver
from gitops.stack.nvidia.vgpu import VgpuConfig, config_on, doubled_os_tag

_MANAGER = ("spec", "vgpuManager")
_TYPES = ("spec", "vgpuDeviceManager")


@checks(REFUSED, kinds.CLUSTER_POLICY, shows_as=symptoms.REFUSED | symptoms.IGNORED)
def manager_without_image(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = manifests.read(read_cluster_policy, obj)
    is_named = any(text(obj, *_MANAGER, part) for part in ("repository", "image", "version"))
    subscription = manifests.desired.subscription(operators.NVIDIA_GPU)
    variables = {text(each, "name") for each in items(subscription, "spec", "config", "env")}
    is_known = is_named or "VGPU_MANAGER_IMAGE" in variables
    if policy.enables_vgpu_manager and not (policy.uses_driver_objects or is_known):
        message = "vgpuManager names no image, and NVIDIA publishes none"
        yield Fault(message, _MANAGER, "Build one, and set repository, image and version")


@checks(REFUSED, kinds.CLUSTER_POLICY, kinds.NVIDIA_DRIVER, shows_as=symptoms.PULL_FAILS)
def os_in_the_tag(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = (
        manifests.read(read_cluster_policy, obj)
        if obj["kind"] == kinds.CLUSTER_POLICY.name
        else None
    )
    manager = policy.vgpu_manager if policy else read_driver(obj)
    runs = policy.enables_vgpu_manager if policy else manager.is_vgpu_manager
    if runs and (mistake := doubled_os_tag(manager.image.version)):
        yield Fault(f"the vGPU manager: {mistake}", (*manager.path, "version"), "Leave the OS out")


@checks(IGNORED_FIELD, kinds.CLUSTER_POLICY, shows_as=symptoms.NO_LABEL.at("Driver"))
def manager_beside_driver_objects(obj: Obj, manifests: ManifestSet) -> Faults:
    policy, drivers = manifests.read(read_cluster_policy, obj), manifests.stack.of(GpuDriver)
    is_replaced = any(driver.is_vgpu_manager for driver in drivers)
    if policy.enables_vgpu_manager and policy.uses_driver_objects and drivers and not is_replaced:
        fix = f"Add an NVIDIADriver with driverType: {nvidia.VGPU_DRIVER_TYPE}"
        yield Fault("vgpuManager is ignored under driver.useNvidiaDriverCRD", _MANAGER, fix)


def _lacks(config: VgpuConfig) -> str:
    hint = did_you_mean(config.name, config.own)
    return f"its ConfigMap has no {config.name}" + (hint and f" ({hint})")


def _misfits(policy: ClusterPolicy, manifests: ManifestSet) -> Iterator[tuple[str, str]]:
    release = manifests.release_of(operators.NVIDIA_GPU)
    for_vgpus = {nvidia.WORKLOAD_LABEL: nvidia.VM_VGPU}
    if policy.makes_vgpus(for_vgpus):
        default = config_on(manifests.desired, policy.manifest, {})
        for name in default.own:
            # Reading a config finds what is malformed in it.
            default._replace(name=name).offer()
        # The CRD fills in `default`, which a site that labels every node has no need of.
        if default.own and default.name not in (*default.own, "default"):
            yield default.name, _lacks(default)
    for nodes in manifests.nodes_under({}, nvidia.VENDOR_ID):
        if nvidia.VGPU_CONFIG_LABEL not in nodes.labels or not policy.makes_vgpus(nodes.labels):
            continue
        config = config_on(manifests.desired, policy.manifest, nodes.labels)
        if config.own and config.name not in config.own:
            yield config.name, _lacks(config)
        elif stock := config.stock_type:
            reason = nodes.lack(vgpu.misfit, stock.name) or stock.too_new_for(release)
            yield from [(config.name, reason)] if reason else ()


@checks(CARD_MISMATCH, kinds.CLUSTER_POLICY, shows_as=symptoms.LAYOUT_FAILS.at("Vgpu"))
def types_for_the_cards(obj: Obj, manifests: ManifestSet) -> Faults:
    for name, message in dict(
        _misfits(manifests.read(read_cluster_policy, obj), manifests)
    ).items():
        yield Fault(message, _TYPES, about=name)


@checks(RESOURCE_MISMATCH, *kubevirt.PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED)
def permitted_under_another_name(obj: Obj, manifests: ManifestSet) -> Faults:
    if not any(p.advertises_to_kubevirt for p in manifests.stack.of(ClusterPolicy)):
        return
    for place, device in kubevirt.listed_devices(obj, "mediatedDevices"):
        name = vgpu.resource_of(device.mdev_name)
        is_nvidias = device.resource.startswith(nvidia.RESOURCE_PREFIX)
        if device.external and is_nvidias and device.resource != name:
            message = f"{device.mdev_name} is advertised as {name}, and not as {device.resource}"
            yield Fault(message, (*place, "resourceName"), f"Use {name}, or correct the selector")


@checks(kubevirt.TWO_PROVIDERS, *kubevirt.PERMITTING_KINDS, shows_as=symptoms.NOT_PERMITTED)
def advertised_twice(obj: Obj, manifests: ManifestSet) -> Faults:
    policies = [p.manifest for p in manifests.stack.of(ClusterPolicy) if p.advertises_to_kubevirt]
    for place, device in kubevirt.listed_devices(obj, "mediatedDevices"):
        if device.resource == vgpu.resource_of(device.mdev_name):
            yield from kubevirt.also_advertised(place, device, policies)
