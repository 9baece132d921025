"""The DOCA driver on a new kernel. Each version has images only for the systems of its day."""

from gitops.catalog import channels, operators, rdma, releases
from gitops.catalog.openshift import ARCHITECTURE_LABEL, X86
from gitops.catalog.releases import Release, Version, dotted
from gitops.kube.fields import flag
from gitops.kube.paths import path_of
from gitops.preflight.drivers.common import needs_prebuilt, needs_tag, pinned_by_digest, rebuilt
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Edit, Task, Upgrade
from gitops.stack.pod_settings import ImageSpec
from gitops.stack.rdma import COMPONENT as COMPONENT
from gitops.stack.rdma import NicPolicy

_KEY = operators.NVIDIA_NETWORK.key
_VERSION = ("spec", "ofedDriver", "version")


def _serves(release: Release, openshift: Version) -> bool:
    """Whether its driver has an image for that OS, which several releases of OpenShift share."""
    minors = range(releases.OLDEST_OPENSHIFT[1], releases.NEWEST_OPENSHIFT[1] + 1)
    alike = [(4, n) for n in minors if releases.os_tag((4, n)) == releases.os_tag(openshift)]
    return any(channels.supports(_KEY, release.version, each) for each in alike)


def _architectures(upgrade: Upgrade, policy: NicPolicy) -> list[str]:
    groups = upgrade.stack.desired.expectations.node_groups.values()
    nodes = ({rdma.NFD_LABEL: "true"} | group.labels | (group.selector or {}) for group in groups)
    found = {n.get(ARCHITECTURE_LABEL, X86) for n in nodes if policy.reaches("", n)}
    return sorted(found) or [X86]


def _check_version(upgrade: Upgrade, policy: NicPolicy, image: ImageSpec) -> None:
    known = releases.RELEASES[_KEY]
    own = next((release for release in known if release.tag("driver") == image.version), None)
    system = releases.os_tag(upgrade.target)
    now = upgrade.start and releases.os_tag(upgrade.start)
    if now == system:
        return
    if own is None:
        for architecture in _architectures(upgrade, policy):
            tag = f"{image.version}-{system}-{architecture}"
            needs_tag(upgrade, policy.manifest, f"{image.path}:{tag}")
        return
    unserved = [s for s in upgrade.stops if releases.os_tag(s) != now and not _serves(own, s)]
    if not unserved:
        message = f"DOCA {image.version} comes with a release that supports {system}"
        upgrade.find(Topic.PIN, policy.manifest, Outcome.FINE, message)
        return
    later = [r for r in known if r.version > own.version and all(_serves(r, s) for s in unserved)]
    version = later[0].tag("driver") if later else ""
    action = f"Set {path_of(_VERSION)} to {version or f'one that has an image for {system}'}"
    edits = [Edit(policy.manifest, _VERSION, version)] if version else []
    span = channels.declared_span(_KEY, own.version)
    message = f"DOCA {image.version} is that of release {dotted(own.version)}, which {span}"
    task = Task(action, upgrade.before(unserved[0]), edits, may_disrupt=True)
    upgrade.block(Topic.PIN, policy.manifest, message, task)


def check(upgrade: Upgrade) -> None:
    for policy in upgrade.stack.of(NicPolicy):
        if (image := policy.driver) is None:
            continue
        if flag(policy.manifest, "spec", "ofedDriver", "forcePrecompiled"):
            tag = f"{image.version}-{upgrade.kernel or '<kernel>'}-<os>-<arch>"
            needs_prebuilt(upgrade, policy.manifest, "DOCA", f"{image.path}:{tag}")
            continue
        rebuilt(upgrade, policy.manifest, "DOCA", "each node compiles it as it comes back")
        if image.version.startswith("sha256:"):
            pinned_by_digest(upgrade, policy.manifest, path_of(_VERSION))
        elif image.version and upgrade.is_charted:
            _check_version(upgrade, policy, image)
