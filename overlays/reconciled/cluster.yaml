# Two MI210 nodes, and a reconciler that publishes their verdict from inside the cluster.
apiVersion: gpu-gitops/v1
kind: Cluster
name: reconciled
openshift:
  version: "4.19"
nodeGroups:
  mi210:
    nodes: [gpu-0, gpu-1]
    gpu:
      model: MI210
      count: 4
      driver:
        version: "7.0"
reconciler:
  # Your own build of the Containerfile. With `build: {git, ref}` instead, OpenShift makes it.
  image: registry.example.com/platform/gpu-gitops:your-build
  repo: https://git.example.com/platform/fleet.git
  statusRepo: https://git.example.com/platform/fleet-status.git
  token: {secret: git-credentials, key: token}
delivery:
  repo: https://git.example.com/platform/fleet.git
  # Apply one of the two.
  argocd: {}
  flux: {secret: git-credentials}
