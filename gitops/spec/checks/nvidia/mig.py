"""MIG layouts, checked against the card."""

from collections.abc import Iterator

from gitops.catalog import mig_layouts
from gitops.kube.yaml.reader import FieldPath
from gitops.spec.findings import SpecFinding, in_group
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.gpu import Gpu, Mig
from gitops.spec.vendors import vendor_of
from gitops.spec.vendors.nvidia import VENDOR


def _group(gpu: Gpu, layout: Mig, path: FieldPath) -> Iterator[SpecFinding]:
    parts = layout.parts(gpu.card)
    mistakes = [
        SpecFinding(
            (*path, "layout", *found.place) if found.place else path, found.message, found.hint
        )
        for found in mig_layouts.misfits(gpu.card, parts, gpu.count)
    ]
    for index, part in enumerate(parts):
        if part.cards and gpu.count is None:
            message = "needs gpu.count, to lay out the other cards too"
            mistakes.append(SpecFinding((*path, "layout", index, "cards"), message))
    yield from mistakes
    if (
        not mistakes
        and layout.naming == "single"
        and (why := mig_layouts.mixture(parts, gpu.count))
    ):
        yield SpecFinding((*path, "strategy"), why, "say mixed")


def check(spec: Cluster) -> Iterator[SpecFinding]:
    strategies: dict[str, list[str]] = {"single": [], "mixed": []}
    for name, group in spec.groups.items():
        gpu = group.gpu
        if gpu and gpu.mig and vendor_of(gpu) is VENDOR:
            yield from _group(gpu, gpu.mig, in_group(name, "gpu", "mig"))
            strategies[gpu.mig.naming] += [name] if group.present else []
    for name in strategies["single"] if strategies["mixed"] else ():
        message = f"the cluster has one MIG strategy, and group {strategies['mixed'][0]} is mixed"
        hint = "say mig: {profile: ..., strategy: mixed}, which renames this group's resource"
        yield SpecFinding(in_group(name, "gpu", "mig"), message, hint)
