# Pods get GPUs by ResourceClaim, from the DeviceClasses gpu.nvidia.com and gpu.amd.com.
apiVersion: gpu-gitops/v1
kind: Cluster
name: dra
defaults: 2
openshift:
  version: "4.21"
nodeGroups:
  h200:
    nodes: [h200-0, h200-1]
    gpu: {model: H200-SXM, count: 8, allocation: dra}
  mi300x:
    nodes: [mi300x-0]
    gpu: {model: MI300X, count: 8, allocation: dra}
