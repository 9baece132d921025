# Between them, the specs in this folder set every field that a spec has.
apiVersion: gpu-gitops/v1
kind: Cluster
name: groups
defaults: 1
openshift:
  version: "4.20"
  topology: standard
  imageRegistry: {storage: pvc, claim: images}
operators:
  nfd:
    install: true
    instance: true
    image: registry.example.com/nfd:1
    tolerateTaints: ["dedicated=infra:NoSchedule"]
    workerConfig: "core: {sleepInterval: 30s}"
    rules: {more: [{name: a, labels: {a: b}, matchFeatures: [{feature: cpu.model}]}]}
  kmm:
    channel: stable
    approval: Manual
    catalog: own-operators
    catalogNamespace: catalogs
    namespace: kmm
    startingCSV: kernel-module-management.v2.5.0
    configMaps: {settings: {a: b}}
    config: {env: [{name: A, value: b}]}
  amdGpu:
    release: "1.5"
    serviceMonitor: false
    images: {nodeLabeller: registry.example.com/labeller:1, utils: registry.example.com/utils:1, init: registry.example.com/init:1}
  nvidiaGpu:
    channel: v26.7
    serviceMonitor: false
    metricsConfig: metrics
    driverPerGroup: true
    gdsVersion: 2.29.4
    gdrcopyVersion: v2.6
    operands:
      validator: {env: {A: b}, requests: {cpu: "1"}, limits: {cpu: "2"}}
      gfd: {enabled: false}
  nvidiaNetwork:
    nicFeatureDiscovery: true
    telemetry: true
    images: {nvIpam: registry.example.com/mellanox/ipam:1}
  virtualization: {}
nodeGroups:
  split:
    selector: {node-role.kubernetes.io/split: ""}
    minNodes: 2
    state: present
    nodeLabels: admin
    tolerateTaints: ["dedicated=gpu:NoSchedule"]
    host:
      kernelArguments: [hugepages=8]
      blacklistModules: [irdma]
      loadModules: [ib_umad]
      files: {/etc/sample.conf: {content: "on", mode: "0600"}}
      machineConfigs: {50-kept: {kernelType: realtime, extensions: [usbguard]}}
    gpu:
      model: MI300X
      count: 8
      partition: cpx-nps4
      metrics: true
      labeller: true
      devicePlugin: {enabled: true, image: registry.example.com/plugin:1, naming: mixed}
      driver:
        version: "7.0"
        source: build
        image: registry.example.com/amdgpu
        pullSecret: pull
        parameters: [debug=1]
        rollout: automatic
        useSourceImage: true
        sign: {keySecret: key, certSecret: cert}
        upgrade: {maxParallel: 2, maxUnavailable: 50%, drain: true, force: true, timeoutSeconds: 60, reboot: false}
  vf:
    nodes: [vf-0]
    pool: existing
    cpu: intel
    hostDevices: {cisco.com/VIC_1225: {id: "1137:0043", count: 1}}
    gpu:
      vendor: amd
      deviceIds: ["7460"]
      vfDeviceId: "7461"
      mode: vf-passthrough
      vfs: 2
      resourceName: amd.com/vf
      devicePlugin: {enabled: false}
  guest:
    nodes: [guest-0]
    gpu: {model: MI210, guest: true}
  mig:
    nodes: [mig-0]
    gpu:
      model: H100-SXM
      count: 4
      gpuDirect: [rdma, storage, gdrcopy]
      timeSlicing: {replicas: 2, rename: true}
      mig: {strategy: mixed, layout: [{cards: [0], profiles: {1g.10gb: 7}}]}
      driver:
        kernelModuleType: open
        env: {A: b}
        parameters: [NVreg_EnableGpuFirmware=0]
        pullSecret: pull
        upgrade: {deleteEmptyDir: true}
    rdma:
      driver: {version: 25.04-0.6.1.0-2, image: registry.example.com/mellanox/doca, env: {A: b}, rollout: manual, upgrade: {drain: false}}
      shared: {shared_ib: {interfaces: [ib0], rdmaHcaMax: 8}}
      hostDevice: {whole: {interfaces: [eno3]}, by_address: {pciAddresses: ["0000:3b:00.0"]}}
      sriov:
        roce0: {interfaces: [eno1], vfs: 8, mtu: 9000, linkType: eth, deviceType: netdevice, rdma: true, vendor: 15b3}
  prebuilt:
    nodes: [prebuilt-0]
    gpu:
      model: A30
      count: 1
      mig: {profile: 1g.6gb, strategy: mixed}
      selector: {example.com/card: a30}
      driver: {source: prebuilt, version: "580", tolerations: []}
  modules:
    nodes: [modules-0]
    ownPool: true
    kernelModules:
      a:
        modules: [a, a_base]
        namespace: modules
        parameters: [debug=1]
        firmwarePath: /firmware
        removeInTree: [old]
        sign: {keySecret: key, certSecret: cert}
        build:
          git: https://git.example.com/a.git
          ref: v1
          directory: src
          makeArguments: [all]
          firmware: firmware
          baseImage: registry.example.com/base:1
      b: {modules: [b], build: {dockerfile: FROM scratch}}
      c: {modules: [c], image: registry.example.com/c:1, pullSecret: pull}
networks:
  lan:
    type: macvlan
    namespace: training
    interface: eno2
    mtu: 1500
    mode: bridge
    range: 10.1.0.0/24
    gateway: 10.1.0.1
    exclude: [10.1.0.8/29]
  fabric: {type: ipoib, interface: ib0, range: 10.2.0.0/16, ipam: nv-ipam, perNodeBlockSize: 8}
  roce: {type: sriov, resource: roce0, vlan: 7, range: 10.3.0.0/24}
  whole: {type: host-device, resource: whole, range: 10.4.0.0/24}
objects:
  DeviceConfig/guest: {name: guests, labels: {team: gpu}, annotations: {note: a}}
  NodeFeatureRule/more:
    apiVersion: nfd.k8s-sigs.io/v1alpha1
    namespace: ""
    unset: ["metadata.annotations[argocd.argoproj.io/sync-wave]"]
  SriovOperatorConfig/default: {omit: true}
maintenance: {vf-0: {reason: fan, until: 2030-01-01}}
deadlines: {reboot: 2h}
ignoreDrift: [{kind: ConfigMap, name: a, namespace: b, path: data.a, reason: tuned}]
reconciler:
  build: {git: "https://git.example.com/gpu-gitops.git", ref: main, secret: source}
  pullSecret: base-images
  loadRestrictor: none
  repo: https://git.example.com/fleet.git
  statusRepo: https://git.example.com/fleet.git
