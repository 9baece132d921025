resources: [../base, drivers.yaml]
patches:
- patch: |
    apiVersion: nvidia.com/v1
    kind: ClusterPolicy
    metadata: {name: gpu-cluster-policy, namespace: nvidia-gpu-operator}
    spec:
      driver: {useNvidiaDriverCRD: true}
      migManager: {config: {name: layouts}}
