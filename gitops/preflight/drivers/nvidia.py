"""NVIDIA's driver on a new kernel. Its image's tag holds the OS, and the kernel if prebuilt."""

from gitops.catalog import channels, nvidia, operators, releases
from gitops.catalog.card_limits import branch_of
from gitops.catalog.releases import Version, dotted
from gitops.kube.fields import flag, text
from gitops.kube.paths import path_of
from gitops.preflight.drivers.common import needs_prebuilt, needs_tag, pinned_by_digest, rebuilt
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Upgrade
from gitops.stack.nvidia import COMPONENT as COMPONENT
from gitops.stack.nvidia import GpuCluster, GpuDriver, policies_of

_OPERATOR = operators.NVIDIA_GPU


def _os_in_tags(upgrade: Upgrade, openshift: Version | None) -> str:
    if not openshift or not releases.OLDEST_OPENSHIFT <= openshift <= releases.NEWEST_OPENSHIFT:
        return ""
    channel = text(upgrade.stack.desired.subscription(_OPERATOR), "spec", "channel")
    release = channels.release_given(_OPERATOR.key, channel, openshift)
    return releases.nvidia_tag_suffix(openshift, release or (0, 0))


def _check_version(upgrade: Upgrade, driver: GpuDriver) -> None:
    version, target = driver.image.version, upgrade.target
    shipped = [r.tag("driver") for r in releases.RELEASES[_OPERATOR.key] if r.supports(target)]
    if not shipped or upgrade.keeps_rhel or not version[:1].isdecimal():
        return
    if branch_of(version) < min(map(branch_of, shipped)):
        message = f"driver {version} is of an older branch than any that ships for {dotted(target)}"
        hint = f"Check that it compiles on {upgrade.kernel_name}, or move to {shipped[0]} first"
        upgrade.find(Topic.PIN, driver.manifest, Outcome.UNKNOWN, message, hint)


def _check(upgrade: Upgrade, driver: GpuDriver) -> None:
    manifest, image, system = driver.manifest, driver.image, _os_in_tags(upgrade, upgrade.target)
    if flag(manifest, *driver.path, "usePrecompiled"):
        tag = "-".join((image.version, upgrade.kernel or "<kernel>", system or "<os>"))
        needs_prebuilt(upgrade, manifest, nvidia.DRIVER_MODULE, f"{image.path or '<image>'}:{tag}")
        return
    module = nvidia.VGPU_MODULE if driver.is_vgpu_manager else nvidia.DRIVER_MODULE
    rebuilt(upgrade, manifest, module, "each node compiles it as it comes back")
    if image.version.startswith("sha256:"):
        pinned_by_digest(upgrade, manifest, path_of((*driver.path, "version")))
    else:
        _check_version(upgrade, driver)
    # With no version, the operator's own bundle names the image.
    for each in (image, *driver.sidecar_images.values()):
        is_tagged = each.path and each.version and not each.version.startswith("sha256:")
        if is_tagged and system and system != _os_in_tags(upgrade, upgrade.start):
            needs_tag(upgrade, manifest, f"{each.path}:{each.version}-{system}")


def check(upgrade: Upgrade) -> None:
    stack = upgrade.stack
    policies = policies_of(stack)
    own = [policy.driver for policy in policies if policy.loads(stack)]
    own += [
        policy.vgpu_manager
        for policy in policies
        if policy.enables_vgpu_manager and not policy.uses_driver_objects
    ]
    # NVIDIADrivers may stand in other manifests than their ClusterPolicy.
    separate = [driver for driver in stack.of(GpuDriver) if driver.loads(stack) or not policies]
    for driver in (*own, *separate):
        _check(upgrade, driver)
    for policy in policies:
        is_alone = isinstance(policy, GpuCluster) and not separate
        if is_alone or (
            "driver" not in policy.enabled
            and policy.default_workload == nvidia.CONTAINER
            and "sandboxWorkloads" not in policy.enabled
        ):
            message = (
                "leaves the driver to the hosts, and nothing says how it gets onto a new kernel"
            )
            upgrade.find(Topic.DRIVER, policy.manifest, Outcome.UNKNOWN, message)
