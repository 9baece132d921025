"""Refuses a spec that cannot work, and warns of one that may surprise."""

from gitops.spec.checks import (
    amd,
    delivery,
    disconnected,
    edition,
    groups,
    hosts,
    mig,
    networks,
    nvidia,
    operators,
    passthrough,
    rdma,
)
from gitops.spec.cluster import Cluster
from gitops.spec.findings import Finding

_AREAS = (
    operators,
    groups,
    hosts,
    amd,
    nvidia,
    mig,
    passthrough,
    rdma,
    networks,
    disconnected,
    delivery,
    edition,
)


def check(spec: Cluster) -> list[Finding]:
    return [finding for area in _AREAS for finding in area.check(spec)]
