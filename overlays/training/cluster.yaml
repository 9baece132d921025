# B200 training nodes: a RoCE rail for each of the eight GPUs, on tuned hosts.
apiVersion: gpu-gitops/v1
kind: Cluster
name: training
defaults: 2
openshift:
  version: "4.20"
nodeGroups:
  b200:
    nodes: [b200-0, b200-1, b200-2, b200-3]
    cpu: intel
    host:
      maxUnavailable: 2
      hugepages: {size: 1G, count: 64}
      kubelet: {cpuManagerPolicy: static, reservedSystemCPUs: 0-3, topologyManagerPolicy: best-effort}
    gpu: {model: B200, count: 8, gpuDirect: [dma-buf]}
    rdma:
      mode: exclusive
      sriov:
        rail0: {pciAddresses: ["0000:18:00.0"], vfs: 8, mtu: 9000}
        rail1: {pciAddresses: ["0000:40:00.0"], vfs: 8, mtu: 9000}
        rail2: {pciAddresses: ["0000:4f:00.0"], vfs: 8, mtu: 9000}
        rail3: {pciAddresses: ["0000:5e:00.0"], vfs: 8, mtu: 9000}
        rail4: {pciAddresses: ["0000:9a:00.0"], vfs: 8, mtu: 9000}
        rail5: {pciAddresses: ["0000:c0:00.0"], vfs: 8, mtu: 9000}
        rail6: {pciAddresses: ["0000:ce:00.0"], vfs: 8, mtu: 9000}
        rail7: {pciAddresses: ["0000:dc:00.0"], vfs: 8, mtu: 9000}
networks:
  rail0: {type: sriov, resource: rail0, range: 10.0.0.0/24, routes: [{dst: 10.0.0.0/16, gw: 10.0.0.1}]}
  rail1: {type: sriov, resource: rail1, range: 10.1.0.0/24, routes: [{dst: 10.1.0.0/16, gw: 10.1.0.1}]}
  rail2: {type: sriov, resource: rail2, range: 10.2.0.0/24, routes: [{dst: 10.2.0.0/16, gw: 10.2.0.1}]}
  rail3: {type: sriov, resource: rail3, range: 10.3.0.0/24, routes: [{dst: 10.3.0.0/16, gw: 10.3.0.1}]}
  rail4: {type: sriov, resource: rail4, range: 10.4.0.0/24, routes: [{dst: 10.4.0.0/16, gw: 10.4.0.1}]}
  rail5: {type: sriov, resource: rail5, range: 10.5.0.0/24, routes: [{dst: 10.5.0.0/16, gw: 10.5.0.1}]}
  rail6: {type: sriov, resource: rail6, range: 10.6.0.0/24, routes: [{dst: 10.6.0.0/16, gw: 10.6.0.1}]}
  rail7: {type: sriov, resource: rail7, range: 10.7.0.0/24, routes: [{dst: 10.7.0.0/16, gw: 10.7.0.1}]}
