"""Operators that cannot be installed as asked, or not on this OpenShift."""

from collections.abc import Iterator
from itertools import combinations

from gitops.catalog import card_limits, channels, operators, releases
from gitops.catalog.operators import Operator
from gitops.catalog.releases import Version, dotted
from gitops.spec import usage
from gitops.spec.findings import SpecFinding, in_group, warning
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


def _is_offered(spec: Cluster, operator: Operator, release: Version) -> bool:
    """A catalog's newest release is meant for it, whatever its bundle declares."""
    is_refused = spec.platform < releases.OLDEST_OPENSHIFT
    return is_refused or release == channels.release_given(operator.key, "stable", spec.platform)


def _missing_channel(spec: Cluster, operator: Operator) -> SpecFinding | None:
    """Only of the public catalog: a mirror or a site's own may hold anything."""
    settings, channel = usage.settings_of(spec, operator), usage.channel_of(spec, operator)
    is_public = usage.installs(spec, operator) and settings.catalog in (None, operator.catalog)
    instead = is_public and channels.channel_instead(operator.key, channel, spec.platform)
    if not instead:
        return None
    message = f"the catalog of OpenShift {dotted(spec.platform)} has no channel {channel}"
    place = ("operators", operator.key, "channel")
    return warning(
        place, f"{message}, so {operator.title} cannot install", f"say channel: {instead}"
    )


def _release(spec: Cluster, operator: Operator) -> Iterator[SpecFinding]:
    stated, release = usage.stated_release(spec, operator), usage.release_of(spec, operator)
    path = ("operators", operator.key)
    if stated and stated < release.version:
        yield SpecFinding(path, f"{dotted(release.version)} is the oldest release supported")
    elif missing := _missing_channel(spec, operator):
        yield missing
    elif stated and stated != release.version:
        message = f"release {dotted(stated)} is rendered as {dotted(release.version)}"
        yield warning(path, message + ", the nearest in the catalogue")
    elif not (release.supports(spec.platform) or _is_offered(spec, operator, release.version)):
        span = f"{dotted(release.oldest_openshift)} to {dotted(release.newest_openshift)}"
        message = f"{operator.title} {dotted(release.version)} declares OpenShift {span}"
        fitting = [r for r in releases.RELEASES[operator.key] if r.supports(spec.platform)]
        hint = f"{dotted(fitting[-1].version)} declares this one" if fitting else ""
        yield warning(
            path if stated else _VERSION, message, hint or "check that the catalog has it"
        )


def _namespaces(spec: Cluster, installed: list[Operator]) -> Iterator[SpecFinding]:
    for operator in installed:
        shared = usage.namespace_of(spec, operator) == operators.SHARED_NAMESPACE
        if shared and not operator.all_namespaces:
            message = "needs an OperatorGroup, and a second one there breaks every operator in it"
            yield SpecFinding(("operators", operator.key, "namespace"), message, "leave it out")
    for first, second in combinations(installed, 2):
        together = usage.namespace_of(spec, first) == usage.namespace_of(spec, second)
        if together and first.own_namespace != second.own_namespace:
            moved = second if usage.settings_of(spec, second).namespace else first
            message = f"{first.key} and {second.key} need different OperatorGroups"
            yield SpecFinding(("operators", moved.key, "namespace"), message, "keep them apart")


def _settings_for_no_group(spec: Cluster) -> Iterator[SpecFinding]:
    gpu, network = spec.operators.nvidia_gpu, spec.operators.nvidia_network
    for operator, key, value, place in (
        (operators.NVIDIA_GPU, "driver", gpu and gpu.driver, "gpu"),
        (operators.NVIDIA_GPU, "gpuDirect", gpu and gpu.gpu_direct, "gpu"),
        (operators.NVIDIA_NETWORK, "driver", network and network.driver, "rdma"),
        (operators.NVIDIA_NETWORK, "shared", network and network.shared, "rdma"),
    ):
        if value and not usage.stands_alone(spec, operator):
            message = "is for a cluster in which no group uses this operator"
            yield SpecFinding(
                ("operators", operator.key, key), message, f"move it to a group's {place}"
            )


def _cards(spec: Cluster) -> Iterator[SpecFinding]:
    for operator in (operators.AMD_GPU, operators.NVIDIA_GPU):
        release = usage.release_of(spec, operator).version
        for name, gpu in usage.gpus_under(spec, operator).items():
            for limit in (
                card_limits.platform_too_old(gpu.card, spec.platform),
                card_limits.operator_too_old(gpu.card, release),
            ):
                if limit:
                    yield warning(in_group(name, "gpu", "model"), limit)


def check(spec: Cluster) -> Iterator[SpecFinding]:
    used = usage.used_operators(spec)
    yield from _platform(spec)
    yield from _cards(spec)
    for operator in used:
        if operator.key in releases.RELEASES:
            yield from _release(spec, operator)
    yield from _namespaces(spec, [o for o in used if usage.installs(spec, o)])
    yield from _settings_for_no_group(spec)
