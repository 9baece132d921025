apiVersion: gpu-gitops/v1
kind: Cluster
name: training
defaults: 2
openshift: {version: "4.20"}
nodeGroups:
  grace:
    nodes: [grace-0, grace-1]
    cpu: arm
    host:
      maxUnavailable: 50%
      hugepages: {size: 512M, count: 16}
      kubelet:
        cpuManagerPolicy: static
        reservedSystemCPUs: 0-3
        topologyManagerPolicy: restricted
        topologyManagerScope: pod
        maxPods: 100
        podPidsLimit: 16384
    gpu: {model: GB200, count: 4}
    rdma:
      mode: exclusive
      sriov:
        roce: {pciAddresses: ["0000:18:00.0"], vfs: 4}
        ib: {pciAddresses: ["0002:03:00.0", "0010:03:00.0"], vfs: 4, linkType: ib}
networks:
  roce: {type: sriov, resource: roce, range: 10.0.0.0/24, routes: [{dst: 10.0.0.0/16, gw: 10.0.0.1}]}
  ib: {type: sriov-ib, resource: ib, ipam: nv-ipam, range: 10.1.0.0/24, gateway: 10.1.0.1, routes: [{dst: 10.1.0.0/16}]}
