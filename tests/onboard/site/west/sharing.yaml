apiVersion: v1
kind: ConfigMap
metadata: {name: device-plugin-config, namespace: nvidia-gpu-operator}
data:
  quarters: |
    version: v1
    sharing:
      timeSlicing:
        resources:
        - {name: nvidia.com/gpu, replicas: 4}
