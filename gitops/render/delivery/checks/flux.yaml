# Flux's health checks. The Lua script of the same name gives the reasons.
# Flux first compares status.observedGeneration, then tries `failed`, then `current`. It keeps
# waiting if neither holds, or if the object has no status yet.

olm:
  # Once it has installed, neither an upgrade nor a catalog's trouble holds anything up.
  failed: |
    !has(status.installedCSV) && has(status.conditions) && status.conditions.exists(c,
      c.status == 'True' && c.type in ['ResolutionFailed', 'InstallPlanFailed'])
  current: has(status.installedCSV)

reconciler:
  # It only reports. A Secret that it lacks must not keep drivers from a cluster.
  current: "true"

builtReconciler:
  # It waits for its image, and Flux would take no new commit meanwhile.
  current: |
    metadata.name == 'gpu-gitops-reconciler' ||
    has(status.conditions) &&
      status.conditions.exists(c, c.type == 'Available' && c.status == 'True') &&
      status.conditions.exists(c, c.type == 'Progressing' && c.reason == 'NewReplicaSetAvailable')

pool:
  failed: |
    !(has(spec.paused) && spec.paused) && has(status.conditions) && status.conditions.exists(c,
      c.status == 'True' && c.type in ['RenderDegraded', 'NodeDegraded', 'Degraded'])
  current: |
    has(spec.paused) && spec.paused ||
    has(status.conditions) &&
      status.conditions.exists(c, c.type == 'Updated' && c.status == 'True') ||
    has(status.machineCount) && has(status.updatedMachineCount) &&
      status.machineCount > 0 && status.updatedMachineCount == status.machineCount

kubelet:
  failed: |
    has(status.conditions) && size(status.conditions) > 0 &&
    [status.conditions[size(status.conditions) - 1]].all(c, c.type == 'Failure' || c.status == 'False')
  current: has(status.conditions) && size(status.conditions) > 0

nfd:
  failed: &degraded |
    has(status.conditions) && status.conditions.exists(c,
      c.type == 'Degraded' && c.status == 'True')
  current: |
    has(status.conditions) && status.conditions.exists(c, c.status == 'True' && (
      c.type == 'Available' ||
      c.type == 'Progressing' && has(c.reason) && c.reason == 'NFDWorkerDaemonSetProgressing'))

kmm:
  current: |
    ['moduleLoader', 'devicePlugin'].all(part, !(part in spec) ||
      part in status && has(status[part].availableNumber) && status[part].availableNumber > 0 &&
      ['nodesMatchingSelectorNumber', 'desiredNumber'].all(count,
        !(count in status[part]) || status[part].availableNumber >= status[part][count]))

amd:
  failed: |
    has(status.conditions) && status.conditions.exists(c,
      c.type == 'Error' && c.status == 'True' && c.reason != 'NoMatchingNodes') ||
    has(status.nodeModuleStatus) && status.nodeModuleStatus.exists(node,
      has(status.nodeModuleStatus[node].status) &&
      status.nodeModuleStatus[node].status.matches('-(Failed|Timed-Out)$'))
  current: |
    has(status.conditions) &&
    status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
    ['driver', 'devicePlugin'].all(part, !(part in status) || !has(status[part].desiredNumber) ||
      status[part].desiredNumber <=
        (has(status[part].availableNumber) ? status[part].availableNumber : 0)) &&
    (!has(spec.devicePlugin) || !has(spec.devicePlugin.enableDevicePlugin) ||
      !spec.devicePlugin.enableDevicePlugin ||
      has(status.devicePlugin) && has(status.devicePlugin.availableNumber) &&
        status.devicePlugin.availableNumber > 0)

nvidia:
  failed: |
    has(status.state) && status.state in ['ignored', 'disabled'] ||
    has(status.conditions) && status.conditions.exists(c, c.type == 'Error' &&
      c.status == 'True' && !(c.reason in ['OperandNotReady', 'DriverNotReady']))
  current: |
    has(status.state) && status.state == 'ready' &&
    !(has(status.conditions) && status.conditions.exists(c, c.status == 'True' &&
      (c.type == 'Error' || c.reason in ['NoGPUNodes', 'NFDLabelsMissing'])))

rdma:
  failed: |
    has(status.state) && status.state in ['error', 'ignore'] ||
    has(status.appliedStates) && status.appliedStates.exists(s, s.state == 'error')
  current: has(status.state) && status.state == 'ready'

kubevirt:
  failed: *degraded
  current: |
    has(status.conditions) &&
    status.conditions.exists(c, c.type == 'Available' && c.status == 'True') &&
    !status.conditions.exists(c, c.type == 'Progressing' && c.status == 'True')
