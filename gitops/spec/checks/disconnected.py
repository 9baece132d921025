"""Whatever would reach for the internet from a cluster that has none."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from gitops.catalog import openshift, operators
from gitops.kube.yaml.reader import FieldPath
from gitops.spec import installation, usage
from gitops.spec.findings import SpecFinding, in_group, warning
from gitops.spec.models.cluster import Cluster, Disconnected
from gitops.spec.models.drivers import Build
from gitops.stack import dockerfiles

_MIRRORED = "use the mirror, or list the host under disconnected.reachable"
_PUBLIC_REGISTRY = re.compile(
    r"(?<![\w./-])((?:\w+\.)*(?:(?:docker|gcr|ghcr|k8s|nvcr|quay|redhat)\.io|redhat\.com))"
    r"/[\w./-]+[:@]\w"
)


def _inside(block: Disconnected) -> set[str]:
    return {dockerfiles.host_of(f"{block.mirror}/"), *block.reachable}


def _verbatim(spec: Cluster, block: Disconnected) -> Iterator[SpecFinding]:
    """Operators take images from their Subscription's variables, which nothing redirects."""
    for operator in usage.used_operators(spec):
        named = _PUBLIC_REGISTRY.findall(str(installation.settings_of(spec, operator).config))
        for host in sorted(set(named) - _inside(block)):
            path = ("operators", operator.key, "config")
            yield SpecFinding(path, f"names an image on {host}", _MIRRORED)


def _catalogs(spec: Cluster, block: Disconnected) -> Iterator[SpecFinding]:
    public = {operator.catalog for operator in operators.OPERATORS}
    wanted = {
        installation.settings_of(spec, operator).catalog or operator.catalog
        for operator in usage.used_operators(spec)
        if installation.is_installed(spec, operator)
    }
    for catalog in sorted(wanted & public - block.catalogs.keys()):
        hint = f"add {catalog}: <your CatalogSource>"
        yield SpecFinding(("disconnected", "catalogs"), f"has no mirror of {catalog}", hint)


def _build(block: Disconnected, build: Build, path: FieldPath) -> Iterator[SpecFinding]:
    inside = _inside(block)
    if build.dockerfile:
        inside.add(openshift.INTERNAL_REGISTRY.partition(":")[0])
        for host in sorted(dockerfiles.hosts(build.dockerfile) - inside):
            yield SpecFinding((*path, "dockerfile"), f"the build needs {host}", _MIRRORED)
        if dockerfiles.installs_packages(build.dockerfile):
            message = "installs packages, which needs a repository inside the network"
            yield warning((*path, "dockerfile"), message, "or start from an image that has them")
        return
    if (git_host := urlsplit(build.git or "").hostname) not in inside:
        hint = "list the host under disconnected.reachable, or give a prebuilt image"
        yield SpecFinding((*path, "git"), f"the build needs the internet to reach {git_host}", hint)
    if not build.base_image:
        message = "the build needs the internet to install kmod"
        yield SpecFinding(path, message, "give a baseImage that holds kmod")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    block = spec.disconnected
    if block is None:
        return
    yield from _catalogs(spec, block)
    yield from _verbatim(spec, block)
    if spec.reconciler and spec.reconciler.build:
        message = "the build needs the internet, for its base images, Debian and PyPI"
        yield SpecFinding(("reconciler", "build"), message, "build it elsewhere, and give image")
    for name, group in spec.present_groups.items():
        for entry, module in group.kernel_modules.items():
            if module.build:
                yield from _build(
                    block, module.build, in_group(name, "kernelModules", entry, "build")
                )
