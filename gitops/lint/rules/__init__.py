"""The rules, one module for each part of the stack. Importing a module registers its rules."""

from gitops.lint.rules import (
    amd,
    documents,
    dra,
    expectations,
    hosts,
    ignition,
    kmm,
    kubevirt,
    networks,
    nfd,
    nvidia,
    operators,
    pools,
    rdma,
    references,
    scalars,
)

__all__ = [
    "amd",
    "documents",
    "dra",
    "expectations",
    "hosts",
    "ignition",
    "kmm",
    "kubevirt",
    "networks",
    "nfd",
    "nvidia",
    "operators",
    "pools",
    "rdma",
    "references",
    "scalars",
]
