"""Refuses a spec that cannot work, and warns of one that may surprise."""

from gitops.spec.checks import (
    amd,
    delivery,
    disconnected,
    dra,
    edition,
    gpus,
    groups,
    hosted,
    hosts,
    networks,
    nvidia,
    operators,
    passthrough,
    rails,
    rdma,
    tuning,
)
from gitops.spec.findings import SpecFinding
from gitops.spec.models.cluster import Cluster

#: Each has `check(spec)`, which yields findings.
_AREAS = (
    operators,
    groups,
    gpus,
    dra,
    hosts,
    hosted,
    tuning,
    amd,
    nvidia,
    passthrough,
    rdma,
    networks,
    rails,
    disconnected,
    delivery,
    edition,
)


def check(spec: Cluster) -> list[SpecFinding]:
    return [finding for area in _AREAS for finding in area.check(spec)]
