"""The defaults of a ClusterPolicy, a GPUCluster and an NVIDIADriver.

Two are left out, since the operator acts on their being stated: `hostPaths.rootFS` goes into an
NVIDIADriver's digest, and `validator.imagePullPolicy` into the validator's environment.
"""

from functools import reduce
from typing import Any

from gitops.catalog import nvidia, releases
from gitops.kube.fields import Obj
from gitops.kube.paths import without
from gitops.stack.defaults.table import IGNORED, Defaults, Values, filled, under

_FOR_CONTAINERS = " ".join(nvidia.CONTAINER_OPERANDS)
_FOR_VMS = " ".join(nvidia.SANDBOX_OPERANDS)
_SIDECARS = "gds gdrcopy"
_OPERANDS = f"{_FOR_CONTAINERS} {_FOR_VMS} nodeStatusExporter"
_EVICTION = {"force": False, "deleteEmptyDir": False, "timeoutSeconds": 300}
_PACE = {"maxParallelUpgrades": 1, "maxUnavailable": "25%"}


def _stored_driver(at: str, *, upgrades: bool) -> dict[tuple[str, ...], Any]:
    return (
        under(at, kernelModuleType="auto")
        | under(f"{at}.upgradePolicy", autoUpgrade=upgrades, **_PACE)
        | under(f"{at}.upgradePolicy.podDeletion {at}.upgradePolicy.drain", **_EVICTION)
        | under(f"{at}.upgradePolicy.drain", enable=False)
        | under(f"{at}.upgradePolicy.waitForCompletion", timeoutSeconds=0)
    )


def _driver(at: str) -> dict[tuple[str, ...], Any]:
    return (
        under(at, usePrecompiled=False, useOpenKernelModules=False, hostNetwork=False)
        | under(f"{at} {at}.manager {_SIDECARS}", imagePullPolicy="IfNotPresent")
        | under(f"{at}.rdma {_SIDECARS}", enabled=False)
        | under(f"{at}.rdma", useHostMofed=False)
    )


def _field(value: Any, *path: str) -> Any:
    """None below a field of the wrong type, which is for the readers to refuse."""
    return reduce(lambda v, name: v.get(name) if isinstance(v, dict) else None, path, value)


def _driver_in_context(driver: Any, idle_policy: Values) -> Any:
    if not any(
        _field(driver, "licensingConfig", n) for n in ("name", "configMapName", "secretName")
    ):
        driver = without(driver, ("licensingConfig",))
    if not _field(driver, "upgradePolicy", "drain", "enable"):
        driver = without(driver, ("upgradePolicy", "drain"))
    if not _field(driver, "upgradePolicy", "waitForCompletion", "podSelector"):
        driver = without(driver, ("upgradePolicy", "waitForCompletion"))
    policy = _field(driver, "upgradePolicy")
    is_default = isinstance(policy, dict) and filled(policy, idle_policy) == filled({}, idle_policy)
    return without(driver, ("upgradePolicy",)) if is_default else driver


def _policy_in_context(spec: Obj) -> Obj:
    if not _field(spec, "sandboxWorkloads", "enabled"):
        spec = reduce(without, ((name, "enabled") for name in _FOR_VMS.split()), spec)
    if _field(spec, "driver", "useNvidiaDriverCRD"):
        # NVIDIADrivers run whatever it says.
        spec = without(spec, ("driver", "enabled"))
    idle = under("", autoUpgrade=False, podDeletion=_EVICTION, **_PACE)
    return spec | {"driver": _driver_in_context(spec.get("driver"), idle)}


_STORED_POLICY = (
    _stored_driver("driver", upgrades=False)
    | under("daemonsets", updateStrategy="RollingUpdate")
    | under("devicePlugin.mps", root="/run/nvidia/mps")
    | under("hostPaths", kubeletRootDir=nvidia.KUBELET_ROOT)
    | under("kataManager.config", artifactsDir="/opt/nvidia-gpu-operator/artifacts/runtimeclasses")
    | under("cdi", default=False, nriPluginEnabled=False)
    | under("operator", runtimeClass="nvidia")
    | under("sandboxWorkloads", defaultWorkload=nvidia.CONTAINER, mode="kubevirt")
    | under("toolkit", installDir="/usr/local/nvidia")
    | under("vgpuDeviceManager.config", default="default")
)
_UNLIKE_ABSENT = ("driver", "upgradePolicy")

CLUSTER_POLICY = Defaults(
    # With no `config` block, the operator gives no node a layout.
    of_crd=_STORED_POLICY | under("migManager.config", default=nvidia.MIG_DISABLED),
    of_operator={path: v for path, v in _STORED_POLICY.items() if path[:2] != _UNLIKE_ABSENT}
    | _driver("driver")
    | under(f"driver {_FOR_CONTAINERS}", enabled=True)
    | under(f"{_FOR_VMS} nodeStatusExporter sandboxWorkloads kataManager ccManager", enabled=False)
    | under("psa psp dcgmExporter.serviceMonitor", enabled=False)
    | under(_OPERANDS, imagePullPolicy="IfNotPresent", hostNetwork=False)
    | under("validator", hostNetwork=False)
    | under("driver", useNvidiaDriverCRD=False, use_ocp_driver_toolkit=IGNORED)
    | under("operator", use_ocp_driver_toolkit=True, defaultRuntime=IGNORED, deployGFD=IGNORED)
    | under("daemonsets", priorityClassName="system-node-critical")
    | under("daemonsets.rollingUpdate", maxUnavailable="1")
    | under("dcgmExporter", hostPID=False, enablePodLabels=False, enablePodUID=False)
    | under("hostPaths", driverInstallDir="/run/nvidia/driver")
    | under("migManager.config", default="")
    | under("migManager.gpuClientsConfig", name="default-gpu-clients"),
    telling_blocks=frozenset({"podSecurityContext"}),
    in_context=_policy_in_context,
    since=under("driver", kernelModuleType=releases.NVIDIA_MODULE_TYPE),
)

DRIVER = Defaults(
    of_crd=_stored_driver("", upgrades=True)
    | under("", default=False, driverType="gpu", image="nvcr.io/nvidia/driver"),
    of_operator=_driver("") | under("", priorityClassName="system-node-critical"),
    telling_blocks=frozenset({"podSecurityContext", "resources", "startupProbe"}),
    in_context=lambda spec: _driver_in_context(
        spec, under("", autoUpgrade=True, podDeletion=_EVICTION, **_PACE)
    ),
    since=under("", kernelModuleType=releases.NVIDIA_MODULE_TYPE)
    | under("", default=releases.NVIDIA_DRIVER_OWNERS)
    | under("", upgradePolicy=releases.NVIDIA_DRIVER_UPGRADE_POLICY),
)

_PLUGINS = "draDriver.gpus.kubeletPlugin draDriver.computeDomains.kubeletPlugin"

GPU_CLUSTER = Defaults(
    of_crd=under("draDriver.computeDomains", enabled=True),
    of_operator=under("daemonsets", updateStrategy=IGNORED, rollingUpdate=IGNORED)
    | under("daemonsets", priorityClassName="system-node-critical")
    | under(" ".join(f"{plugin}.healthcheck" for plugin in _PLUGINS.split()), enabled=True)
    | under("draDriver.computeDomains dcgm dcgmExporter.serviceMonitor", enabled=False)
    | under("dcgmExporter", hostPID=False, enablePodLabels=False, enablePodUID=False)
    | under("dcgm dcgmExporter", hostNetwork=False)
    | under("hostPaths", kubeletRootDir=nvidia.KUBELET_ROOT, driverInstallDir="/run/nvidia/driver"),
    # An empty block turns the exporter on.
    in_context=lambda spec: filled(spec, under("dcgmExporter", enabled=True)),
)
