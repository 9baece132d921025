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
    networks,
    nfd,
    operators,
    pools,
    rdma,
    scalars,
)
from gitops.lint.rules.nvidia import mig, policies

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
    "policies",
    "operators",
    "pools",
    "rdma",
    "scalars",
]
