"""Node labels that an operator sets and takes away again, so that no pool may select by one."""

from gitops.catalog import amd, marks, nfd, nvidia

_PREFIXES = (amd.RESOURCE_PREFIX, f"beta.{amd.RESOURCE_PREFIX}", nvidia.RESOURCE_PREFIX)
_AN_ADMINS = (
    *(nvidia.WORKLOAD_LABEL, nvidia.MIG_CONFIG_LABEL, nvidia.PLUGIN_CONFIG_LABEL),
    *(nvidia.OPERANDS_LABEL, "nvidia.com/vgpu.config"),
)


def is_fleeting(key: str) -> bool:
    is_vendors = key.startswith(_PREFIXES) and key not in _AN_ADMINS
    return is_vendors or nfd.LABEL_PREFIX in key or key == marks.RDMA_LABEL
