# As a web console's forms leave them: with every default and blank spelt out.
apiVersion: nfd.openshift.io/v1
kind: NodeFeatureDiscovery
metadata:
  name: nfd-instance
  namespace: openshift-nfd
spec:
  instance: ""
  topologyUpdater: false
  operand:
    imagePullPolicy: IfNotPresent
    servicePort: 12000
  workerConfig:
    configData: |
      sources:
        pci:
          deviceClassWhitelist: ["03"]
          deviceLabelFields: [vendor]
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: gpu-cluster-policy
  namespace: nvidia-gpu-operator
spec:
  cdi:
    default: false
    enabled: true
  operator:
    defaultRuntime: crio
    initContainer: {}
    runtimeClass: nvidia
  daemonsets:
    updateStrategy: RollingUpdate
    rollingUpdate:
      maxUnavailable: "1"
  driver:
    enabled: true
    certConfig:
      name: ""
    licensingConfig:
      configMapName: ""
      nlsEnabled: true
    upgradePolicy:
      autoUpgrade: true
      maxUnavailable: 25%
      podDeletion:
        force: false
      waitForCompletion:
        timeoutSeconds: 0
  toolkit:
    installDir: /usr/local/nvidia
  devicePlugin:
    config:
      default: ""
      name: ""
  gfd: {}
  dcgm:
    enabled: true
  dcgmExporter:
    # No spec has a word for these.
    args: [--kubernetes]
    annotations:
      example.com/team: accelerators
  nodeStatusExporter:
    enabled: true
  mig:
    strategy: single
  validator:
    plugin:
      env:
      - name: WITH_WORKLOAD
        value: "false"
  vfioManager:
    enabled: true
  vgpuDeviceManager:
    enabled: true
  gds:
    enabled: false
