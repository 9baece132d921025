# The fields of MPS.
apiVersion: gpu-gitops/v1
kind: Cluster
name: sample
defaults: 2
openshift: {version: "4.20"}
nodeGroups:
  l4:
    nodes: [l4-0]
    gpu: {model: L4, count: 2, mps: {replicas: 4, rename: true}}
