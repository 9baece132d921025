"""The NVIDIA GPU operator's other DaemonSets."""

from tests.lab.daemon_sets import container, daemon_set, mounting
from tests.lab.objects import dig

DEPLOY, MIG_CONFIG = "nvidia.com/gpu.deploy.", "nvidia.com/mig.config"
GPU_TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
ON_BY_DEFAULT = ("driver", "toolkit", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "migManager")
STOCK_LAYOUTS = "default-mig-parted-config"
VALIDATIONS = "driver-validation toolkit-validation cuda-validation plugin-validation"
FOR_VMS = "vfio-pci-validation vgpu-manager-validation vgpu-devices-validation"
MPS = "mps-control-daemon"
# Section of the policy, operand, name, container, init containers.
OPERANDS = (
    ("toolkit", "container-toolkit", "nvidia-{}-daemonset", "nvidia-{}-ctr", "driver-validation"),
    ("devicePlugin", "device-plugin", "nvidia-{}-daemonset", "nvidia-{}", "toolkit-validation"),
    ("devicePlugin", MPS, "nvidia-device-plugin-{}", "{}-ctr", "toolkit-validation"),
    ("gfd", "gpu-feature-discovery", "{}", "{}", "toolkit-validation"),
    ("dcgm", "dcgm", "nvidia-{}", "nvidia-{}-ctr", "toolkit-validation"),
    ("dcgmExporter", "dcgm-exporter", "nvidia-{}", "nvidia-{}", "toolkit-validation"),
    ("migManager", "mig-manager", "nvidia-{}", "nvidia-{}", "toolkit-validation"),
    ("nodeStatusExporter", "node-status-exporter", "nvidia-{}", "nvidia-{}", ""),
    ("validator", "operator-validator", "nvidia-{}", "nvidia-{}", VALIDATIONS),
    ("vfioManager", "vfio-manager", "nvidia-{}", "nvidia-{}", "k8s-driver-manager"),
    ("sandboxWorkloads", "sandbox-validator", "nvidia-{}", "nvidia-{}", FOR_VMS),
    (
        "vgpuDeviceManager",
        "vgpu-device-manager",
        "nvidia-{}",
        "nvidia-{}",
        "vgpu-manager-validation",
    ),
    (
        "sandboxDevicePlugin",
        "sandbox-device-plugin",
        "nvidia-{}-daemonset",
        "nvidia-{}-ctr",
        "vfio-pci-validation vgpu-devices-validation",
    ),
)


def is_enabled(policy, section):
    return section == "validator" or dig(
        policy, f"spec.{section}.enabled", section in ON_BY_DEFAULT
    )


def tolerations(policy):
    return dig(policy, "spec.daemonsets.tolerations") or [GPU_TOLERATION]


def daemon_sets(policy, space):
    return [_daemon_set(policy, space, *row) for row in OPERANDS if is_enabled(policy, row[0])]


def _daemon_set(policy, space, section, operand, called, main, inits):
    env = {e["name"]: e.get("value", "") for e in dig(policy, f"spec.{section}.env", [])}
    selector = {DEPLOY + operand: "true"}
    if operand == MPS:
        env, selector = {}, {f"{DEPLOY}device-plugin": "true", "nvidia.com/mps.capable": "true"}
    sidecars, volumes = [], {"volumes": [{"name": "run", "hostPath": {"path": "/run/nvidia"}}]}
    if section in ("devicePlugin", "gfd"):
        env = {"MIG_STRATEGY": dig(policy, "spec.mig.strategy", "none")} | env
        if config := dig(policy, "spec.devicePlugin.config.name"):
            default = dig(policy, "spec.devicePlugin.config.default", "")
            sidecars = [container("config-manager", DEFAULT_CONFIG=default)]
            volumes = mounting(sidecars[0], config, "/available-configs")
    if section == "vgpuDeviceManager":
        env["DEFAULT_VGPU_CONFIG"] = dig(policy, f"spec.{section}.config.default", "default")
    first = container(main.format(operand), **env)
    first["resources"] = dig(policy, f"spec.{section}.resources", {})
    if section == "dcgmExporter" and (counters := dig(policy, "spec.dcgmExporter.config.name")):
        volumes = mounting(first, counters, "/etc/dcgm-exporter/dcgm-metrics.csv")
    layouts = dig(policy, "spec.migManager.config.name")
    if section == "migManager" and layouts and layouts != STOCK_LAYOUTS:
        volumes = mounting(first, layouts, "/mig-parted-config")
    return daemon_set(
        policy,
        called.format(operand),
        space,
        [first, *sidecars],
        pod_labels={"name" if operand == "vfio-manager" else "app": called.format(operand)},
        strategy=dig(policy, "spec.daemonsets.updateStrategy"),
        initContainers=list(map(container, inits.split())),
        nodeSelector=selector,
        tolerations=tolerations(policy),
        **volumes,
    )
