# Operators with no group, a mirror, the reconciler and both syncers.
apiVersion: gpu-gitops/v1
kind: Cluster
name: operators
extends: []
adopted: true
healthConditions: {fail: [FanBroken], ignore: [GpuMemWatch]}
openshift: {version: "4.20"}
operators:
  nvidiaGpu:
    release: "26.3"
    driver: {version: 580.126.20, parameters: [A=1], env: {A: b}, pullSecret: pull, peermem: true}
    gpuDirect: [rdma, storage, gdrcopy]
    tolerateTaints: ["dedicated=gpu:NoSchedule"]
    tolerations: ["b=c:NoSchedule", {key: a, value: b}]
    updateStrategy: OnDelete
    cdi: false
    validationWorkload: true
    migStrategy: none
    migConfig: default-mig-parted-config
    migDefault: all-disabled
    pluginConfig: sharing
    pluginDefault: any
    configMaps: {sharing: {any: "version: v1"}}
  nfd: {imagePullPolicy: IfNotPresent}
  nvidiaNetwork:
    driver:
      version: 25.04-0.6.1.0-2
      defaultEnv: false
      probes: {startup: {initialDelaySeconds: 10, periodSeconds: 20}}
    tolerations: ["b=c:NoSchedule"]
    shared: {shared_ib: {interfaces: [ib0]}}
    tolerateTaints: ["dedicated=gpu:NoSchedule"]
  sriov: {instance: true}
  virtualization: {tolerateTaints: ["dedicated=gpu:NoSchedule"]}
  amdGpu: {scc: false, driver: {version: 7.0.2}}
disconnected:
  mirror: mirror.example.com
  catalogs: {redhat-operators: own-redhat, certified-operators: own-certified}
  reachable: [git.example.com]
reconciler:
  image: registry.example.com/gpu-gitops:1
  repo: https://git.example.com/fleet.git
  branch: main
  path: gpu/overlays/operators
  statusRepo: https://git.example.com/status.git
  statusBranch: verdicts
  publish: pull-request
  commitStatus: false
  debounce: 10s
  poll: 1m
  heartbeat: 1h
  author: Reconciler <reconciler@example.com>
  forge: github
  forgeUrl: https://git.example.com/api/v3
  proxy: http://proxy.example.com:3128
  gitUsername: reconciler
  githubAppId: "1"
  githubAppKey: {secret: git, key: app}
  token: {secret: git, key: token}
  statusToken: {secret: git, key: status}
  sshKey: {secret: git, key: ssh}
  statusSshKey: {secret: git, key: status-ssh}
  signingKey: {secret: git, key: signing}
  knownHosts: {secret: git, key: hosts}
  ca: {configMap: authorities, key: ca.crt}
  replicas: 2
  monitoring: true
  proposeDrift: true
objects:
  ClusterPolicy/gpu-cluster-policy: {empty: {spec.operator.initContainer: {}}}
