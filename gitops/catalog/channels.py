"""The vendors' channels in each OpenShift version's certified catalog."""

import re
from functools import lru_cache

from gitops.catalog import operators
from gitops.catalog.releases import NEWEST_OPENSHIFT, RELEASES, Version, dotted

_GPU = "v1.10 v1.11 v22.9 v23.3 v23.6 v23.9 v24.3 v24.6 v24.9 v25.3 v25.10 v26.3"
_NETWORK = "v24.7.0 v24.7.1 v24.10.0 v24.10 v25.1"
# By operator key and OpenShift 4's minor version. A channel that names no release is followed by
# the one that it gives. A catalog that is not here is not known, and proves nothing.
_CHANNELS: dict[str, dict[int, str]] = {
    operators.AMD_GPU.key: dict.fromkeys(range(16, 23), "alpha=1.5"),
    operators.NVIDIA_GPU.key: {17: f"{_GPU} stable=26.3"}
    | dict.fromkeys(range(18, 23), f"{_GPU} v26.7 stable=26.7"),
    operators.NVIDIA_NETWORK.key: {
        14: f"v23.10.0 v23.10.0-1 24.1.0 24.1.1 v24.4.0 v24.4.1 {_NETWORK} stable=25.1",
        15: f"24.1.1 v24.4.0 v24.4.1 {_NETWORK} v25.4 stable=25.4",
        16: f"{_NETWORK} v25.4 stable=25.7",
        17: "v25.1 v25.4 v25.10 v26.1 v26.4 stable=26.4",
        18: "v25.4 v25.10 v26.1 v26.4 stable=26.4",
        19: "v25.7 v25.10 v26.1 v26.4 stable=26.4",
        20: "v25.7 v25.10 v26.1 v26.4 stable=26.4",
        21: "v25.10 v26.1 v26.4 stable=26.4",
        22: "v26.4 stable=26.4",
    },
}


def release_named(text: str) -> Version | None:
    """The release in a channel or version such as `v26.3` or `24.1.1`."""
    named = re.match(r"v?(\d{1,3})\.(\d{1,3})(?!\d)", text)
    return (int(named[1]), int(named[2])) if named else None


def channels_of(operator_key: str, openshift: Version) -> dict[str, Version | None]:
    """The release that each channel gives. Empty where the catalog is not known."""
    listed = _CHANNELS.get(operator_key, {}).get(openshift[1], "") if openshift[0] == 4 else ""
    entries = (entry.partition("=") for entry in listed.split())
    return {name: release_named(release or name) for name, _, release in entries}


@lru_cache(maxsize=64)
def offered_releases(operator_key: str, openshift: Version) -> frozenset[Version]:
    """The releases that have a channel of their own in this OpenShift's catalog."""
    return frozenset(filter(None, map(release_named, channels_of(operator_key, openshift))))


def release_given(operator_key: str, channel: str, openshift: Version | None) -> Version | None:
    """What a Subscription to this channel installs, if that is known."""
    listed = channels_of(operator_key, openshift) if openshift else {}
    return release_named(channel) or listed.get(channel)


def supports(operator_key: str, release: Version, openshift: Version) -> bool | None:
    """Whether a release of an operator is meant for that OpenShift. None where no source says.

    A catalog keeps old channels for ever, but its newest release is meant for it, whatever that
    one's bundle declares.
    """
    known = RELEASES.get(operator_key, ())
    if release == channels_of(operator_key, openshift).get("stable"):
        return True
    if not known or openshift > NEWEST_OPENSHIFT:
        return None
    if row := next((each for each in known if each.version == release), None):
        return row.supports(openshift)
    later = next((each for each in known if each.version > release), None)
    return False if later and openshift > later.newest_openshift else None


def declared_span(operator_key: str, release: Version) -> str:
    """Completes "release N ...", for one that does not support some OpenShift."""
    row = next(each for each in RELEASES[operator_key] if each.version >= release)
    if row.version == release:
        return (
            f"declares OpenShift {dotted(row.oldest_openshift)} to {dotted(row.newest_openshift)}"
        )
    return f"is older than {dotted(row.version)}, which ends at {dotted(row.newest_openshift)}"


def channel_instead(operator_key: str, channel: str, openshift: Version) -> str:
    """The newest pinned channel that the catalog has, if it is known to lack this one.

    A release newer than any that is listed here may have come since.
    """
    listed, named = channels_of(operator_key, openshift), release_named(channel)
    if not listed or channel in listed:
        return ""
    newest = RELEASES[operator_key][-1].version
    return "" if named and named > newest else max(listed, key=lambda n: release_named(n) or (0, 0))


def lack_of(channel: str, openshift: Version) -> str:
    return f"the catalog of OpenShift {dotted(openshift)} has no channel {channel}"
