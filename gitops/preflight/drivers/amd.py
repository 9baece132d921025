"""AMD's driver on a new kernel. Its tag holds the kernel, and KMM builds one that is missing."""

from gitops.catalog import amd, releases
from gitops.catalog.releases import dotted
from gitops.kube.fields import flag, text
from gitops.preflight.drivers.common import needs_tag, rebuilt
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Upgrade
from gitops.stack.amd import COMPONENT as COMPONENT
from gitops.stack.amd import DeviceConfig


def _check_sources(upgrade: Upgrade, config: DeviceConfig) -> None:
    """Whether there is anything to build from, which depends on the release of RHEL."""
    manifest, version = config.manifest, config.driver_version
    if flag(manifest, "spec", "driver", "useSourceImage") and upgrade.is_charted:
        repository = text(manifest, "spec", "driver", "imageBuild", "sourceImageRepo")
        tag = amd.source_tag(releases.rhel_of(upgrade.target), version)
        needs_tag(upgrade, manifest, f"{repository or amd.SOURCE_IMAGE}:{tag}")
        return
    what = f"{config.kernel_module} {version}"
    message = f"no source says whether {what} builds on OpenShift {dotted(upgrade.target)}"
    hint = "Try it on one node, with the other pools paused"
    if not config.is_passthrough:
        message += ": AMD may publish no packages of it for that RHEL"
        hint = "Look in AMD's repository, or set driver.useSourceImage"
    upgrade.find(Topic.PIN, manifest, Outcome.UNKNOWN, message, hint)


def check(upgrade: Upgrade) -> None:
    for config in upgrade.stack.of(DeviceConfig):
        if not config.kernel_module:
            if not config.is_passthrough:
                message = "uses the kernel's own driver, and so gets the new kernel's"
                upgrade.find(Topic.DRIVER, config.manifest, Outcome.CHANGES, message)
            continue
        how = (
            f"KMM builds {config.driver_version} once the first node has rebooted, unless "
            f"{config.driver_image} has a prebuilt image for that kernel"
        )
        rebuilt(upgrade, config.manifest, config.kernel_module, how)
        if not upgrade.keeps_rhel:
            _check_sources(upgrade, config)
