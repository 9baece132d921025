"""Names under a hosted control plane, whose nodes are configured from a management cluster."""

TOPOLOGY = "hosted"
#: HyperShift puts it on every node.
NODE_POOL_LABEL = "hypershift.openshift.io/nodePool"
#: The one key that is read of each ConfigMap in a NodePool's `spec.config`.
CONFIG_KEY = "config"
#: In `generated/<name>/`, outside the build.
FOLDER = "nodepools"
#: Of our MachineConfig and KubeletConfig. A NodePool rolls out a new name too, so it is fixed.
CONFIG_NAME = "99-gpu-gitops"

# A hosted cluster's API does not tell what a node has booted. So the settings bring a file with
# their fingerprint, which NFD's worker reads from the disk and turns into a label.
MARK_FILE = "/etc/kubernetes/node-feature-discovery/features.d/gpu-gitops"
MARK_LABEL = "gpu-gitops/host-settings"


def file_of(node_pool: str) -> str:
    return f"{FOLDER}/{node_pool}.yaml"
