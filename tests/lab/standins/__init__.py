"""Each module plays one operator or node agent, from the applied objects and the hardware.

They step only while the real controllers rest, so a run takes the same course on a busy machine.
Each keeps the signals that mislead on a real cluster:

- `kubelet`: a lost node's pods and counts go stale.
- `olm`: the Subscription looks well while its CSV fails.
- `openshift`: a removed registry is Available.
- `machine_config`: a pool lists a MachineConfig that another overrides.
- `kubelet_config`: Success comes before any node has the file.
- `node_pools`: nothing tells of a rollout to come.
- `nfd`: labels outlast a stopped NFD, and one that is taken off returns only when features or
  rules change.
- `kmm`: the ready label ignores reboots, a cordon unloads, and one failed build fails every image
  of that kernel.
- `amd`: Ready is true with nothing running, `vfio.ready` outlives the binding, and a Module
  outlives `enable: false`.
- `kubevirt`: a count can outlive its permission.
- `nvidia`: the policy is ready with no GPU node, OnDelete keeps old drivers, an edit of the
  parameters reloads nothing, and a vGPU state outlives its type.
- `nvidia_dra`, `resource_slices`: a slice outlasts its plugin for a while, and a pod with a claim
  cannot end without the plugin.
- `network`: the plugin is ready with no device.
- `sriov`: Succeeded can predate the last boot.
- In `operands/`, `modprobe` succeeds on an inbox driver, and AMD's plugin counts unbound VFs.
"""
