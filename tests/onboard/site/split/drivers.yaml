apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata: {name: training}
spec:
  driverType: gpu
  repository: nvcr.io/nvidia
  image: driver
  version: 580.105.08
  nodeSelector: {node-role.kubernetes.io/training: ""}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: layouts, namespace: nvidia-gpu-operator}
data:
  config.yaml: |
    version: v1
    mig-configs:
      all-disabled:
      - {devices: all, mig-enabled: false}
      # For the notebooks.
      halves:
      - {devices: all, mig-enabled: true, mig-devices: {3g.20gb: 2}}
