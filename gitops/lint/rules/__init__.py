"""The rules, one module for each part of the stack. Importing a module registers its rules."""

from gitops.lint.rules import (
    amd,
    cards,
    documents,
    expectations,
    hosts,
    ignition,
    kmm,
    kubevirt,
    mig,
    networks,
    nfd,
    nvidia,
    operators,
    pools,
    rdma,
    scalars,
)

__all__ = [
    "amd",
    "cards",
    "documents",
    "expectations",
    "hosts",
    "ignition",
    "kmm",
    "kubevirt",
    "mig",
    "networks",
    "nfd",
    "nvidia",
    "operators",
    "pools",
    "rdma",
    "scalars",
]
