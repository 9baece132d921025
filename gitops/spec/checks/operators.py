"""Operators that cannot be installed as asked, or not on this OpenShift."""

from collections.abc import Iterator
from itertools import combinations

from gitops.catalog import channels, operators, releases
from gitops.catalog.operators import Operator
from gitops.catalog.releases import dotted
from gitops.spec import installation, usage
from gitops.spec.findings import SpecFinding, warning
from gitops.spec.models.cluster import Cluster

_VERSION = ("openshift", "version")


def _platform(spec: Cluster) -> Iterator[SpecFinding]:
    oldest, newest = releases.OLDEST_OPENSHIFT, releases.NEWEST_OPENSHIFT
    if spec.platform < oldest:
        meant = (spec.platform[0], spec.platform[1] * 10)
        hint = f"did you mean {dotted(meant)}?" if oldest <= meant <= newest else ""
        yield SpecFinding(_VERSION, f"{dotted(oldest)} is the oldest release supported", hint)
    elif spec.platform > newest:
        yield warning(_VERSION, f"is newer than {dotted(newest)}, the last that this release knows")
    registry = spec.openshift.image_registry
    if registry and registry.storage == "emptyDir":
        path = ("openshift", "imageRegistry")
        message = "emptyDir loses built drivers whenever the registry's pod restarts"
        yield warning((*path, "storage"), message, "use pvc, or a registry of your own")
        if registry.claim:
            yield SpecFinding((*path, "claim"), "goes with storage: pvc only")


def _is_offered(spec: Cluster, operator: Operator, release: releases.Release) -> bool:
    is_refused = spec.platform < releases.OLDEST_OPENSHIFT
    return is_refused or bool(channels.supports(operator.key, release.version, spec.platform))


def _missing_channel(spec: Cluster, operator: Operator) -> SpecFinding | None:
    """Warns of a channel that the public catalog lacks. Any other catalog may hold anything."""
    settings, channel = (
        installation.settings_of(spec, operator),
        installation.channel_of(spec, operator),
    )
    is_public = installation.is_installed(spec, operator) and settings.catalog in (
        None,
        operator.catalog,
    )
    instead = is_public and channels.channel_instead(operator.key, channel, spec.platform)
    if not instead:
        return None
    defect = channels.lack_of(channel, spec.platform)
    place = ("operators", operator.key, "channel")
    hint = f"say channel: {instead}"
    return warning(place, f"{defect}, so {operator.title} cannot install", hint, defect)


def _release(spec: Cluster, operator: Operator) -> Iterator[SpecFinding]:
    stated, release = (
        installation.stated_release(spec, operator),
        installation.release_of(spec, operator),
    )
    path = ("operators", operator.key)
    if stated and stated < release.version:
        yield SpecFinding(path, f"{dotted(release.version)} is the oldest release supported")
    elif missing := _missing_channel(spec, operator):
        yield missing
    elif stated and stated != release.version:
        message = f"release {dotted(stated)} is rendered as {dotted(release.version)}"
        yield warning(path, message + ", the nearest in the catalogue")
    elif not _is_offered(spec, operator, release):
        span = f"{dotted(release.oldest_openshift)} to {dotted(release.newest_openshift)}"
        message = f"{operator.title} {dotted(release.version)} declares OpenShift {span}"
        fitting = [r for r in releases.RELEASES[operator.key] if r.supports(spec.platform)]
        hint = f"{dotted(fitting[-1].version)} declares this one" if fitting else ""
        yield warning(
            path if stated else _VERSION, message, hint or "check that the catalog has it"
        )


def _namespaces(spec: Cluster, installed: list[Operator]) -> Iterator[SpecFinding]:
    for operator in installed:
        shared = installation.namespace_of(spec, operator) == operators.SHARED_NAMESPACE
        if shared and not operator.all_namespaces:
            message = "needs an OperatorGroup, and a second one there breaks every operator in it"
            yield SpecFinding(("operators", operator.key, "namespace"), message, "leave it out")
    for first, second in combinations(installed, 2):
        together = installation.namespace_of(spec, first) == installation.namespace_of(spec, second)
        if together and first.own_namespace != second.own_namespace:
            moved = second if installation.settings_of(spec, second).namespace else first
            message = f"{first.key} and {second.key} need different OperatorGroups"
            yield SpecFinding(("operators", moved.key, "namespace"), message, "keep them apart")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    used = usage.used_operators(spec)
    yield from _platform(spec)
    for operator in used:
        if operator.key in releases.RELEASES:
            yield from _release(spec, operator)
    yield from _namespaces(spec, [o for o in used if installation.is_installed(spec, o)])


def only_without_groups(
    spec: Cluster, operator: Operator, block: str, **stated: object
) -> Iterator[SpecFinding]:
    """Refuses an operator's own settings where groups use it. `block` is their place in a group.

    In an adopted spec they go on serving the nodes that are in no group.
    """
    for key, value in stated.items():
        if value and not (spec.adopted or usage.stands_alone(spec, operator)):
            message = "is for a cluster in which no group uses this operator"
            hint = f"move it to a group's {block}"
            yield SpecFinding(("operators", operator.key, key), message, hint)
