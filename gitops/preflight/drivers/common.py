"""What several operators' drivers have in common on a new kernel."""

from gitops.catalog.releases import dotted
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Task, Upgrade


def rebuilt(upgrade: Upgrade, manifest: Obj, module: str, how: str) -> None:
    if upgrade.keeps_kernel:
        upgrade.find(Topic.DRIVER, manifest, Outcome.FINE, f"{module} stays built for this kernel")
    else:
        message = f"{module} is rebuilt for the new kernel: {how}"
        upgrade.find(Topic.DRIVER, manifest, Outcome.CHANGES, message)


def needs_prebuilt(upgrade: Upgrade, manifest: Obj, module: str, image: str) -> None:
    """No registry is asked, and a node whose image is missing stays without its driver."""
    if upgrade.keeps_kernel:
        upgrade.find(Topic.DRIVER, manifest, Outcome.FINE, f"{module} keeps its prebuilt image")
        return
    action = f"Build and push {image}"
    if len(upgrade.stops) > 1:
        action += ", and one for the kernel of each release on the way"
    message = f"{module} needs another prebuilt image, for {upgrade.kernel_name}"
    upgrade.find(Topic.DRIVER, manifest, Outcome.UNKNOWN, message, action, is_vital=True)
    upgrade.tasks.append(Task(action))


def needs_tag(upgrade: Upgrade, manifest: Obj, image: str) -> None:
    message = (
        f"on {dotted(upgrade.target)} it pulls {image}, and no source says whether that exists"
    )
    upgrade.find(Topic.PIN, manifest, Outcome.UNKNOWN, message, f"skopeo inspect docker://{image}")


def pinned_by_digest(upgrade: Upgrade, manifest: Obj, field: str) -> None:
    """An operator adds the OS to a tag, and takes a digest as it is."""
    if upgrade.keeps_rhel:
        return
    action = f"Set {field} of {key_of(manifest)} to a tag, or to the digest for the new RHEL"
    message = f"{field} is a digest, which names the image of one RHEL release"
    if upgrade.start and upgrade.is_charted:
        upgrade.block(Topic.PIN, manifest, message, Task(action, may_disrupt=True))
    else:
        upgrade.find(Topic.PIN, manifest, Outcome.UNKNOWN, message, action)
