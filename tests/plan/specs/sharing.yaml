# The fields of MPS and vGPU.
apiVersion: gpu-gitops/v1
kind: Cluster
name: sample
defaults: 2
openshift: {version: "4.20"}
nodeGroups:
  l4:
    nodes: [l4-0]
    gpu: {model: L4, count: 2, mps: {replicas: 4, rename: true}}
  vdi:
    nodes: [vdi-0]
    cpu: intel
    gpu:
      model: A10
      count: 2
      mode: vgpu
      vgpu: {type: A10-4Q, managerImage: "r.example.com/vgpu-manager:580.95.02", pullSecret: nvidia}
