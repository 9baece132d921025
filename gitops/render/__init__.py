"""Turns a spec into manifests. Pure: the same spec gives the same bytes."""

from collections.abc import Sequence

from gitops.kube.fields import Obj
from gitops.render import (
    amd,
    delivery,
    driver_objects,
    expectations,
    host,
    kmm,
    kubevirt,
    networks,
    nfd,
    node_pools,
    nvidia,
    olm,
    rdma,
    reconciler,
    sriov,
)
from gitops.render.rendering import Rendering
from gitops.spec.checks import check
from gitops.spec.driver_defaults import at_their_defaults, with_driver_defaults
from gitops.spec.findings import SpecError
from gitops.spec.models.cluster import Cluster

#: Each has `render(out: Rendering) -> None`, and sees what those before it added.
_RENDERERS = (
    *(expectations, olm, host, node_pools, nfd, kmm, amd, nvidia, driver_objects),
    *(rdma, sriov, kubevirt, networks, reconciler, delivery),
)


def render(
    spec: Cluster, overlay: list[Obj] | None = None, inputs: Sequence[str] = ()
) -> Rendering:
    """Raises SpecError, with every mistake, for a spec that cannot work."""
    filled = with_driver_defaults(spec)
    out = Rendering(filled, at_their_defaults(spec, check(filled)), overlay, inputs)
    if not out.mistakes:
        for renderer in _RENDERERS:
            renderer.render(out)
        out.check_object_changes()
    if out.mistakes:
        raise SpecError(out.mistakes)
    return out
