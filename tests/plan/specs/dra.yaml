# The fields that only DRA has.
apiVersion: gpu-gitops/v1
kind: Cluster
name: sample
defaults: 2
openshift: {version: "4.21"}
operators:
  nvidiaGpu:
    computeDomains: true
    draFeatureGates: {NVMLDeviceHealthCheck: true}
    metricsConfig: counters
    operands:
      draDriver: {env: {LOG_VERBOSITY: "6"}, limits: {memory: 1Gi}}
      dcgm: {enabled: true, requests: {cpu: 100m}}
nodeGroups:
  h200:
    nodes: [h200-0]
    tolerateTaints: [team]
    gpu: {model: H200-SXM, count: 8, allocation: dra}
  mi300x:
    nodes: [mi300x-0]
    tolerateTaints: [team]
    gpu: {model: MI300X, count: 8, allocation: dra, partition: cpx-nps4}
