resources: [../base, sharing.yaml]
patches:
- patch: |
    apiVersion: nvidia.com/v1
    kind: ClusterPolicy
    metadata: {name: gpu-cluster-policy, namespace: nvidia-gpu-operator}
    spec:
      driver: {repository: nvcr.io/nvidia, image: driver, version: 580.105.08}
      devicePlugin: {config: {name: device-plugin-config, default: quarters}}
