"""What is known of the target release itself, and of its kernel."""

from gitops.catalog import releases
from gitops.catalog.releases import dotted
from gitops.kube.quoting import some
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Upgrade

_LOOK_UP = "Give --kernel, as `oc adm release info VERSION --image-for=driver-toolkit` holds it"


def _kernel(upgrade: Upgrade) -> tuple[Outcome, str, str]:
    now = some(upgrade.running_kernels, 3)
    if upgrade.keeps_kernel:
        return Outcome.FINE, f"stays {now}", ""
    if upgrade.kernel and now:
        return Outcome.CHANGES, f"goes from {now} to {upgrade.kernel}", ""
    if not upgrade.is_charted:
        return Outcome.UNKNOWN, "is not known, and is taken to change", _LOOK_UP
    new = f"RHEL {releases.rhel_of(upgrade.target)}"
    if upgrade.keeps_rhel:
        message = f"stays that of {new}. Nearly every release has another build of it"
        return Outcome.UNKNOWN, f"{message}, so it is taken to change", _LOOK_UP
    if not upgrade.start:
        message = f"will be {upgrade.kernel_name}, of {new}, and is taken to change"
        return Outcome.UNKNOWN, message, "Give --from, or a cluster"
    is_known = upgrade.start >= releases.OLDEST_OPENSHIFT
    old = now or (f"that of RHEL {releases.rhel_of(upgrade.start)}" if is_known else "an older one")
    return Outcome.CHANGES, f"changes from {old} to {upgrade.kernel_name}, of {new}", ""


def check(upgrade: Upgrade) -> None:
    if not upgrade.is_charted:
        span = f"{dotted(releases.OLDEST_OPENSHIFT)} to {dotted(releases.NEWEST_OPENSHIFT)}"
        message = f"this release of gpu-gitops knows only {span}"
        subject = f"OpenShift {upgrade.to_version}"
        hint = "Upgrade gpu-gitops, or read each vendor's support table"
        upgrade.find(Topic.OPENSHIFT, subject, Outcome.UNKNOWN, message, hint, is_vital=True)
    upgrade.find(Topic.KERNEL, "kernel", *_kernel(upgrade))
