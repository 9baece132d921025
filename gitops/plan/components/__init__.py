"""What each part of the GPU stack does to a node when its manifests change."""

from gitops.plan.components import amd, host, kmm, node_pods, nvidia, rdma, sriov

#: The hosts come first: other rules ask which nodes reboot.
RULES = (host, amd, nvidia, node_pods, rdma, sriov, kmm)
