# What render, lint and plan must refuse, warn of or forecast.
nvidia-parameters-reach-the-driver:
  before: {defaults: 2, nodeGroups: {g: {nodes: [a], gpu: {model: T4, driver: {parameters: [NVreg_EnableGpuFirmware=1]}}}}}
  spec: {defaults: 2, nodeGroups: {g: {nodes: [a], gpu: {model: T4, driver: {parameters: [NVreg_EnableGpuFirmware=0]}}}}}
  steps: [&render {run: render, exit: 0}, {run: &plan plan --base HEAD, says: [DriverReload, "kernelModuleConfig"], never: "by hand|not by itself"}]
passthrough-stops-automatic-upgrades:
  before: {nodeGroups: {g: {nodes: [a], gpu: {model: T4, driver: {version: 580.105.08}}}, v: &vm {nodes: [b], cpu: amd, gpu: {model: T4, mode: pf-passthrough}}}}
  spec: {nodeGroups: {g: {nodes: [a], gpu: {model: T4, driver: {version: 580.126.20}}}, v: *vm}}
  steps: [*render, {run: *plan, says: "by hand|not by itself"}]
operator-26.7-replaces-every-driver-at-once:
  before: {operators: {nvidiaGpu: {channel: v26.3, driverPerGroup: true}}, nodeGroups: &held {g: {nodes: [a, b, c], gpu: {model: T4, driver: {version: 580.105.08, rollout: manual}}}}}
  spec: {operators: {nvidiaGpu: {channel: v26.7, driverPerGroup: true}}, nodeGroups: *held}
  steps: [*render, {run: *plan, says: "at once", never: "1 at a time"}]
prebuilt-to-built-replaces-every-driver-at-once:
  before: {nodeGroups: {g: {nodes: [a, b, c], gpu: {model: T4, driver: {version: "580", source: prebuilt, image: registry.example.com/nvidia/driver}}}}}
  spec: {nodeGroups: {g: {nodes: [a, b, c], gpu: {model: T4, driver: {version: 580.105.08}}}}}
  steps: [*render, {run: *plan, says: "at once", never: "1 at a time"}]
amd-reboot-pod-cannot-tolerate-the-taint:
  spec: {openshift: &registry {version: "4.20", imageRegistry: {storage: pvc}}, nodeGroups: {g: {nodes: [a], tolerateTaints: ["amd.com/gpu=true:NoSchedule"], gpu: {model: MI210}}}}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*reboot"}]
amd-driver-survives-a-cordon:
  spec: {defaults: 2, openshift: *registry, nodeGroups: {g: {nodes: [a], gpu: {model: MI210}}}}
  steps: [{run: render, exit: 0, says: [node\.kubernetes\.io/unschedulable, node\.kubernetes\.io/unreachable]}]
amd-switch-to-inbox-leaves-the-module:
  before: {openshift: *registry, nodeGroups: {g: {nodes: [a], pool: worker, gpu: {model: MI210}}}}
  spec: {openshift: *registry, nodeGroups: {g: {nodes: [a], pool: worker, gpu: {model: MI210, driver: {source: inbox}}}}}
  steps: [*render, {run: *plan, says: "absent"}]
amd-mixed-naming-removes-a-resource:
  before: {openshift: *registry, nodeGroups: {g: {nodes: [a], gpu: {model: MI300X, count: 8}}}}
  spec: {openshift: *registry, nodeGroups: {g: {nodes: [a], gpu: {model: MI300X, count: 8, devicePlugin: {naming: mixed}}}}}
  steps: [*render, {run: *plan, says: ResourceRemoved}]
whole-nic-by-interface-name:
  why: pfNames matches only virtual functions, so the resource never appears.
  spec: {nodeGroups: {g: {nodes: [a], rdma: {hostDevice: {hostdev: {interfaces: [ens1f0np0]}}}}}}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*(pciAddress|PCI address)"}]
sriov-config-of-another-team:
  before: {nodeGroups: {h100: {nodes: [h100-0], gpu: {model: H100-SXM, count: 4}}}}
  spec: {operators: {sriov: {install: false}}, nodeGroups: {h100: {nodes: [h100-0], cpu: intel, gpu: {model: H100-SXM, count: 4, gpuDirect: [rdma]}, rdma: &roce {sriov: {roce0: &port {interfaces: [eno5np0], vfs: 8}}}}}}
  steps: [*render, {run: plan --base HEAD --dump live.yaml, says: telco-0}]
sriov-resource-renamed:
  before: {nodeGroups: {g: {nodes: [a], cpu: intel, rdma: *roce}}}
  spec: {nodeGroups: {g: {nodes: [a], cpu: intel, rdma: {sriov: {rail0: *port}}}}}
  steps: [*render, {run: plan --base HEAD --fail-on Drain, exit: 1, says: "webhook|overlap"}]
two-sriov-policies-on-one-port:
  steps: [{run: lint m.yaml, exit: 1, says: eno5np0}]
infiniband-on-vfio:
  spec: {nodeGroups: {g: {nodes: [a], cpu: intel, rdma: {sriov: {ibvm: {interfaces: [ibs1], vfs: 8, linkType: ib, deviceType: vfio-pci}}}}}}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*vfio-pci"}]
sriov-daemon-strips-a-kernel-argument:
  before: {nodeGroups: &netns {g: {nodes: [a], host: {kernelArguments: [ib_core.netns_mode=0]}}}}
  spec: {operators: {sriov: {}}, nodeGroups: *netns}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*netns_mode"}]
layered-node-changes-pool:
  before: {openshift: &v19 {version: "4.19"}, nodeGroups: {h100: {nodes: [h100-0], gpu: &h100 {model: H100-SXM, count: 4}}}}
  spec: {openshift: *v19, nodeGroups: {h100: {nodes: [h100-0], gpu: *h100, host: {kernelArguments: [pci=realloc=off]}}}}
  steps: [*render, {run: plan --base HEAD --dump live.yaml, says: "layer|OS image|MachineOSConfig"}]
layered-node-on-4.19:
  before: {openshift: *v19, nodeGroups: {h100: {nodes: [h100-0], pool: worker, gpu: *h100, host: {files: {/etc/containers/policy.json: {content: '{"default":[]}'}}}}}}
  spec: {openshift: *v19, nodeGroups: {h100: {nodes: [h100-0], pool: worker, gpu: *h100, host: {files: {/etc/containers/policy.json: {content: '{"default":[],"transports":{}}'}}}}}}
  steps: [*render, {run: plan --base HEAD --dump live.yaml --fail-on Reboot, exit: 1, says: Reboot}]
registry-on-block-storage:
  spec: {openshift: {version: "4.20", topology: single-node, imageRegistry: {storage: pvc, claim: registry-lvms}}, nodeGroups: {g: {nodes: [a], gpu: {model: MI210}}}}
  steps: [{run: render, exit: 0, says: "rolloutStrategy: Recreate|warning.*(ReadWriteMany|RWX)"}]
taint-keeps-virt-handler-off:
  spec: {nodeGroups: {g: {nodes: [a], cpu: amd, tolerateTaints: ["nvidia.com/gpu:NoSchedule"], gpu: {model: T4, mode: pf-passthrough, resourceName: nvidia.com/T4, devicePlugin: {enabled: false}}}}}
  steps: [{run: render, exit: 0, says: "nodePlacement"}]
default-channel-that-the-catalog-lacks:
  spec: {openshift: {version: "4.14"}, nodeGroups: &doca {g: {nodes: [a], rdma: {driver: {}, shared: {s: {interfaces: [e0]}}}}}}
  steps: [{run: render, exit: [0, 2], says: "v25\\.1\\b"}]
stated-channel-that-the-catalog-lacks:
  spec: {openshift: {version: "4.22"}, operators: {nvidiaNetwork: {channel: v26.1}}, nodeGroups: *doca}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*(catalog.*v26\\.4|v26\\.4.*catalog)"}]
default-channel-that-works:
  spec: {openshift: {version: "4.22"}, nodeGroups: *doca}
  steps: [{run: render, exit: 0, never: "warning.*(declare|support)"}]
driver-too-old-for-the-card:
  spec: {nodeGroups: {g: {nodes: [a], gpu: {model: B200, count: 8, driver: {version: 535.183.06}}}}}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*570"}]
card-too-new-for-the-platform:
  spec: {openshift: {version: "4.19", imageRegistry: {storage: pvc}}, nodeGroups: {g: {nodes: [a], gpu: {model: MI350P}}}}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*MI350P"}]
plugin-off-and-a-count-expected:
  spec: {operators: {nvidiaGpu: {operands: {devicePlugin: {enabled: false}}}}, nodeGroups: {g: {nodes: [a], gpu: {model: H200-SXM, count: 8}}}}
  steps: [{run: render, exit: [0, 2], says: "(warning|error).*plugin"}]
mig-config-is-no-yaml:
  steps: [{run: lint m.yaml, exit: 1, says: my-mig}]
driver-pin-without-an-image:
  steps: [{run: lint m.yaml, exit: 1, says: repository}]
