"""How each operator is installed: where, from which channel, and the release rendered for."""

import re

from gitops.catalog import operators
from gitops.catalog.operators import Operator
from gitops.catalog.releases import RELEASES, Release, Version, dotted
from gitops.spec.models.cluster import Cluster, version_of
from gitops.spec.models.operators import Install, Released


def settings_of(spec: Cluster, operator: Operator) -> Install:
    return spec.operators.listed(operator) or Install.blank()


def is_installed(spec: Cluster, operator: Operator) -> bool:
    listed = spec.operators.listed(operator)
    return listed.install if listed else operator is not operators.VIRTUALIZATION


def renders_sriov_config(spec: Cluster) -> bool:
    stated = spec.operators.sriov.instance if spec.operators.sriov else None
    by_default = is_installed(spec, operators.SRIOV) or not spec.edition.leaves_sriov_config
    return by_default if stated is None else stated


def namespace_of(spec: Cluster, operator: Operator) -> str:
    return settings_of(spec, operator).namespace or operator.namespace


def catalog_of(spec: Cluster, operator: Operator) -> str:
    catalog = settings_of(spec, operator).catalog or operator.catalog
    return spec.disconnected.catalogs.get(catalog, catalog) if spec.disconnected else catalog


def stated_release(spec: Cluster, operator: Operator) -> Version | None:
    settings = spec.operators.listed(operator)
    if not isinstance(settings, Released):
        return None
    in_channel = re.fullmatch(r"v?(\d{1,3}\.\d{1,3})", settings.channel or "")
    stated = settings.release or (in_channel[1] if in_channel else None)
    return version_of(stated) if stated else None


def release_of(spec: Cluster, operator: Operator) -> Release:
    """The stated release or the nearest below it, else the edition's for this OpenShift."""
    stated = stated_release(spec, operator)
    if stated is None:
        return spec.edition.release_for(operator.key, spec.platform)
    known = RELEASES[operator.key]
    return next((release for release in reversed(known) if release.version <= stated), known[0])


def channel_of(spec: Cluster, operator: Operator) -> str:
    channel = settings_of(spec, operator).channel or operator.channel
    if operator.key not in RELEASES:
        return channel
    version = stated_release(spec, operator) or release_of(spec, operator).version
    return channel.format(release=dotted(version))
