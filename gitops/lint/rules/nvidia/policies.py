"""ClusterPolicy and NVIDIADriver."""

from gitops.catalog import nvidia, operators, releases
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, flag, mapping, text
from gitops.kube.objects import name_of
from gitops.kube.quoting import some
from gitops.lint.findings import error
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks, pairwise
from gitops.lint.overlap import overlaps
from gitops.lint.rules.references import MISSING
from gitops.lint.rules.shared import (
    HELD_UPGRADE,
    IGNORED_FIELD,
    OVERLAP,
    REFUSED,
    REPORTED_VERSION,
    reported,
)
from gitops.stack.nfd import RULE_KINDS
from gitops.stack.nvidia import (
    SANDBOX_DEFECT,
    ClusterPolicy,
    GpuDriver,
    plugin_configs,
    read_cluster_policy,
    read_driver,
    upgrades_itself,
)
from gitops.stack.rdma import NicPolicy

NO_DOCA = error(
    "peermem-without-doca",
    "`driver.rdma` waits for the DOCA driver, and the NicClusterPolicy installs none.",
    "Add ofedDriver, set useHostMofed, or drop driver.rdma and use DMA-BUF",
)
_IMAGE_PARTS = ("repository", "image", "version")


def _read_own_driver(obj: Obj) -> GpuDriver:
    is_policy = obj["kind"] == kinds.CLUSTER_POLICY.name
    return read_cluster_policy(obj).driver if is_policy else read_driver(obj)


@checks(IGNORED_FIELD, kinds.CLUSTER_POLICY, kinds.NVIDIA_DRIVER)
def open_modules(obj: Obj, manifests: ManifestSet) -> Faults:
    release = manifests.release_of(operators.NVIDIA_GPU)
    if release and release < releases.NVIDIA_MODULE_TYPE:
        return
    place = manifests.read(_read_own_driver, obj).path
    driver = mapping(obj, *place)
    if flag(driver, "useOpenKernelModules") and text(driver, "kernelModuleType") != "open":
        message, fix = "useOpenKernelModules is ignored", "Replace it with kernelModuleType: open"
        yield Fault(message, (*place, "useOpenKernelModules"), fix)


@checks(IGNORED_FIELD, kinds.CLUSTER_POLICY)
def retired_fields(policy: Obj, _: ManifestSet) -> Faults:
    """Samples spell out these fields with what happens anyway, and that misleads nobody."""
    for place, harmless in (
        (("spec", "operator", "defaultRuntime"), "crio"),
        (("spec", "cdi", "default"), False),
    ):
        if dig(policy, *place) not in (None, harmless):
            yield Fault(f"{'.'.join(place[1:])} is ignored", place)


@checks(IGNORED_FIELD, kinds.CLUSTER_POLICY)
def workload_without_sandbox(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = manifests.read(read_cluster_policy, obj)
    if policy.default_workload != nvidia.CONTAINER and "sandboxWorkloads" not in policy.enabled:
        message = f"sandboxWorkloads is off, so nodes get containers, not {policy.default_workload}"
        place = ("spec", "sandboxWorkloads", "defaultWorkload")
        yield Fault(message, place, "Set sandboxWorkloads.enabled: true")


@checks(
    REFUSED,
    kinds.CLUSTER_POLICY,
    kinds.NVIDIA_DRIVER,
    shows_as=symptoms.REFUSED | symptoms.GPU_DRIVER_FAILS,
)
def storage_needs_open_modules(obj: Obj, manifests: ManifestSet) -> Faults:
    place = manifests.read(_read_own_driver, obj).path
    driver = mapping(obj, *place)
    is_unfit = text(driver, "kernelModuleType") == "proprietary" or flag(driver, "usePrecompiled")
    if is_unfit and flag(obj, "spec", "gds", "enabled"):
        message = "GPUDirect Storage needs open kernel modules that are built on the node"
        yield Fault(message, place, "Set kernelModuleType: open, without usePrecompiled")
    elif flag(driver, "usePrecompiled") and flag(obj, "spec", "gdrcopy", "enabled"):
        yield Fault("GDRCopy is compiled with the driver", place, "Remove usePrecompiled")


@checks(
    REFUSED,
    kinds.CLUSTER_POLICY,
    kinds.NVIDIA_DRIVER,
    shows_as=symptoms.REFUSED | symptoms.PULL_FAILS,
)
def part_of_an_image(obj: Obj, manifests: ManifestSet) -> Faults:
    """A whole reference may stand in `image` alone. An NVIDIADriver's CRD defaults that field."""
    is_policy = obj["kind"] == kinds.CLUSTER_POLICY.name
    policy = manifests.read(read_cluster_policy, obj) if is_policy else None
    runs_driver = not policy or ("driver" in policy.enabled and not policy.uses_driver_objects)
    places = [manifests.read(_read_own_driver, obj).path] if runs_driver else []
    if policy:
        # The operator reads these only where it runs them.
        idle = {"kataSandboxDevicePlugin", "sandboxDevicePlugin"} - {policy.sandbox_plugin}
        if "sandboxWorkloads" not in policy.enabled:
            idle.update(nvidia.SANDBOX_OPERANDS)
        elif policy.uses_driver_objects:
            idle.add("vgpuManager")
        places += [("spec", name) for name in sorted(policy.enabled - {"driver", *idle})]
    places += [
        ("spec", name)
        for name in ("gds", "gdrcopy")
        if runs_driver and flag(obj, "spec", name, "enabled")
    ]
    for place in places:
        stated = {part for part in _IMAGE_PARTS if text(obj, *place, part)}
        stated |= {"image"} if place == ("spec",) else set()
        if stated - {"image"} and (missing := [p for p in _IMAGE_PARTS if p not in stated]):
            message = f"{place[-1]} names an image without its {' and '.join(missing)}"
            yield Fault(message, place, "Set repository, image and version together")


@checks(HELD_UPGRADE, kinds.CLUSTER_POLICY, shows_as=symptoms.OUTDATED)
def sandbox_stops_upgrades(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = manifests.read(read_cluster_policy, obj)
    # An unknown release is given the benefit of the doubt.
    release = manifests.release_of(operators.NVIDIA_GPU) or releases.NVIDIA_DRIVER_UPGRADE_POLICY
    is_promised = policy.upgrades_itself and "driver" in policy.enabled
    if is_promised and not upgrades_itself(policy, policy.driver, release):
        message = "autoUpgrade does nothing while sandboxWorkloads is on"
        fix = "Set it to false and delete driver pods by hand, or use NVIDIADrivers on 26.7"
        yield Fault(message, ("spec", "driver", "upgradePolicy"), fix, SANDBOX_DEFECT)


@checks(HELD_UPGRADE, kinds.NVIDIA_DRIVER)
def policy_in_the_wrong_place(obj: Obj, manifests: ManifestSet) -> Faults:
    release, since = (
        manifests.release_of(operators.NVIDIA_GPU),
        releases.NVIDIA_DRIVER_UPGRADE_POLICY,
    )
    has_own = dig(obj, "spec", "upgradePolicy") is not None
    is_held = any(not policy.upgrades_itself for policy in manifests.stack.of(ClusterPolicy)[:1])
    if release and release < since and has_own:
        message = f"an NVIDIADriver has no upgradePolicy before release {releases.dotted(since)}"
        yield Fault(message, ("spec", "upgradePolicy"), "Set it in the ClusterPolicy")
    elif (
        release
        and release >= since
        and is_held
        and not (has_own or read_driver(obj).is_vgpu_manager)
    ):
        message = "with no upgradePolicy it upgrades by itself, whatever the ClusterPolicy says"
        yield Fault(message, ("spec",), "Set upgradePolicy.autoUpgrade here")


@checks(
    REPORTED_VERSION,
    kinds.CLUSTER_POLICY,
    kinds.NVIDIA_DRIVER,
    shows_as=symptoms.PULL_FAILS.at("Driver"),
)
def storage_version(obj: Obj, _: ManifestSet) -> Faults:
    if flag(obj, "spec", "gds", "enabled"):
        yield from reported("gds", obj, "spec", "gds", "version")


@checks(IGNORED_FIELD, kinds.NVIDIA_DRIVER, shows_as=symptoms.IGNORED)
def driver_objects_are_off(_: Obj, manifests: ManifestSet) -> Faults:
    for policy in manifests.stack.of(ClusterPolicy)[:1]:
        if not policy.uses_driver_objects:
            message = f"ClusterPolicy {name_of(policy.manifest)} runs its own driver instead"
            yield Fault(message, ("spec",), "Set driver.useNvidiaDriverCRD there")


@checks(OVERLAP, kinds.NVIDIA_DRIVER, shows_as=symptoms.CONFLICT)
@pairwise
def two_drivers(obj: Obj, manifests: ManifestSet) -> Faults:
    driver = read_driver(obj)
    for other in map(read_driver, manifests.rivals(obj, kinds.NVIDIA_DRIVER)):
        if driver.is_fallback == other.is_fallback and overlaps(driver.selector, other.selector):
            message = f"NVIDIADriver {name_of(other.manifest)} takes the same nodes, so both fail"
            yield Fault(message, ("spec", "nodeSelector"))


@checks(NO_DOCA, kinds.CLUSTER_POLICY, kinds.NVIDIA_DRIVER, shows_as=symptoms.GPU_DRIVER_FAILS)
def peermem(obj: Obj, manifests: ManifestSet) -> Faults:
    driver, nics = manifests.read(_read_own_driver, obj), manifests.stack.of(NicPolicy)
    if driver.needs_doca and nics and not any(nic.driver for nic in nics):
        yield Fault(
            "rdma is enabled, and the NicClusterPolicy has no ofedDriver", (*driver.path, "rdma")
        )


def _driver_names(manifests: ManifestSet) -> set[str]:
    return {name_of(driver.manifest) for driver in manifests.stack.of(GpuDriver)}


@checks(REFUSED, *RULE_KINDS)
def owner_of_no_driver(obj: Obj, manifests: ManifestSet) -> Faults:
    """A patch that renames an NVIDIADriver leaves this.

    NFD and the operator then undo each other.
    """
    names = manifests.once(_driver_names)
    for rule in manifests.rules_in(obj):
        owner = rule.labels.get(nvidia.DRIVER_OWNER_LABEL)
        if owner and names and owner not in names and not manifests.lacks(kinds.NVIDIA_DRIVER):
            message = f"it gives nodes to NVIDIADriver {owner}, which is not here"
            yield Fault(message, rule.path, f"Set {nvidia.DRIVER_OWNER_LABEL} to the driver's name")


@checks(MISSING, kinds.CLUSTER_POLICY, shows_as=symptoms.POD_FAILS.at("Plugin"))
def default_of_no_key(obj: Obj, manifests: ManifestSet) -> Faults:
    policy = manifests.read(read_cluster_policy, obj)
    configs, default = plugin_configs(manifests.desired, policy), policy.plugin_config_key({})
    if configs and default and default not in configs and "devicePlugin" in policy.enabled:
        message = f"ConfigMap {policy.plugin_config} has no key {default}"
        place = ("spec", "devicePlugin", "config", "default")
        yield Fault(message, place, f"Use one of {some(sorted(configs), 6)}")
