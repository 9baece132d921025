"""NVIDIA's drivers, held to the cards that the manifests show."""

from collections.abc import Iterator

from gitops.catalog import card_limits, nvidia, operators, releases
from gitops.contracts.reasons import symptoms
from gitops.kube import kinds
from gitops.kube.fields import Obj, flag, mapping, text
from gitops.lint.hardware import CardNodes
from gitops.lint.manifest_set import Fault, Faults, ManifestSet, checks
from gitops.lint.rules.shared import BAD_VERSION, UNSUPPORTED
from gitops.stack.nvidia import GpuDriver, read_cluster_policy, read_driver

_NVIDIA_DRIVERS = (kinds.CLUSTER_POLICY, kinds.NVIDIA_DRIVER)


def _driven(obj: Obj, manifests: ManifestSet) -> Iterator[tuple[GpuDriver, CardNodes]]:
    if obj["kind"] == kinds.NVIDIA_DRIVER.name:
        if (driver := read_driver(obj)).is_vgpu_manager:
            return
    else:
        policy = manifests.read(read_cluster_policy, obj)
        if "driver" not in policy.enabled or policy.uses_driver_objects:
            return
        driver = policy.driver
    for nodes in manifests.nodes_under(driver.selector, nvidia.VENDOR_ID):
        is_for_pods = not nodes.group or any(map(nvidia.is_for_pods, nodes.group.resources))
        others = (other for other in manifests.stack.of(GpuDriver) if not other.is_fallback)
        is_anothers = driver.is_fallback and any(
            o.selector.items() <= nodes.labels.items() for o in others
        )
        if is_for_pods and not is_anothers:
            yield driver, nodes


def _version(driver: GpuDriver, manifests: ManifestSet) -> str:
    """The driver's version: the stated one, or else that of the operator's release."""
    settings, release = (
        mapping(driver.manifest, *driver.path),
        manifests.release_of(operators.NVIDIA_GPU),
    )
    if text(settings, "version") or text(settings, "image"):
        return text(settings, "version")
    known = releases.RELEASES[operators.NVIDIA_GPU.key]
    return next((row.tag("driver") for row in known if row.version == release), "")


def _module_type(driver: GpuDriver, manifests: ManifestSet) -> str:
    settings, release = (
        mapping(driver.manifest, *driver.path),
        manifests.release_of(operators.NVIDIA_GPU),
    )
    if release and release < releases.NVIDIA_MODULE_TYPE:
        return "open" if flag(settings, "useOpenKernelModules") else "proprietary"
    stated = text(settings, "kernelModuleType")
    needs_open = nvidia.GDS_CONTAINER in driver.sidecars
    return "open" if needs_open and stated in ("", "auto") else stated


@checks(BAD_VERSION, *_NVIDIA_DRIVERS, shows_as=symptoms.GPU_DRIVER_FAILS)
def driver_for_the_cards(obj: Obj, manifests: ManifestSet) -> Faults:
    for driver, nodes in _driven(obj, manifests):
        version, card = _version(driver, manifests), nodes.cards[0]
        if limit := nodes.lack(card_limits.driver_too_new, version):
            fix = f"Use branch {card.last_branch}"
            yield Fault(f"it runs driver {version}, and {limit}", (*driver.path, "version"), fix)
        if limit := nodes.lack(card_limits.wrong_module_type, _module_type(driver, manifests)):
            yield Fault(limit, (*driver.path, "kernelModuleType"), f"Use {card.module_type}")


@checks(UNSUPPORTED, *_NVIDIA_DRIVERS, shows_as=symptoms.GPU_DRIVER_FAILS)
def too_old_for_an_nvidia_card(obj: Obj, manifests: ManifestSet) -> Faults:
    for driver, nodes in _driven(obj, manifests):
        version = _version(driver, manifests)
        if limit := nodes.lack(card_limits.driver_too_old, version):
            message = f"it runs driver {version}, and {limit}"
            yield Fault(message, (*driver.path, "version"), defect=limit)
        release = manifests.release_of(operators.NVIDIA_GPU)
        if limit := nodes.lack(card_limits.operator_too_old, release):
            yield Fault(limit, driver.path, defect=limit)
