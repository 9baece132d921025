resources: [../base]
patches:
- patch: |
    apiVersion: nvidia.com/v1
    kind: ClusterPolicy
    metadata: {name: gpu-cluster-policy, namespace: nvidia-gpu-operator}
    spec:
      daemonsets:
        tolerations:
        - {key: team, value: vision, effect: NoSchedule}
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
