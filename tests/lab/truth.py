"""Whether each machine is what a spec asks for, from the machine itself and never a status."""

import json
import re
from dataclasses import dataclass, field

from tests.lab import claims
from tests.lab.containers import environment
from tests.lab.hardware import AMD, NVIDIA
from tests.lab.objects import dig, has_labels, is_ready, name, namespace
from tests.lab.operands.amd import PARTITIONS
from tests.lab.standins import builds

OPERAND_NAMESPACES = ("openshift-amd-gpu", "openshift-kmm", "nvidia-gpu-operator")
DIRECT_MODULES = {"rdma": "nvidia_peermem", "storage": "nvidia_fs", "gdrcopy": "gdrdrv"}
# The container of each operand, by its name in a spec.
NVIDIA_OPERANDS = {
    "toolkit": "nvidia-container-toolkit-ctr",
    "devicePlugin": "nvidia-device-plugin",
    "gfd": "gpu-feature-discovery",
    "dcgm": "nvidia-dcgm-ctr",
    "dcgmExporter": "nvidia-dcgm-exporter",
    "nodeStatusExporter": "nvidia-node-status-exporter",
    "validator": "nvidia-operator-validator",
    "migManager": "nvidia-mig-manager",
}
NVIDIA_DRA_OPERANDS = {
    "draDriver": "gpus",
    "dcgm": "nvidia-dcgm-ctr",
    "dcgmExporter": "nvidia-dcgm-exporter-dra",
}
NVIDIA_VM_OPERANDS = {
    "vfioManager": "nvidia-vfio-manager",
    "sandboxDevicePlugin": "nvidia-sandbox-device-plugin-ctr",
}
NVIDIA_VGPU_OPERANDS = {
    "vgpuDeviceManager": "nvidia-vgpu-device-manager",
    "sandboxDevicePlugin": "nvidia-sandbox-device-plugin-ctr",
}


@dataclass
class Truth:
    # Why it cannot do its work.
    broken: list = field(default_factory=list)
    # It works, on a driver other than Git's.
    outdated: list = field(default_factory=list)
    # Git leaves it to an admin to change that driver.
    is_held: bool = False
    # Its devices are as Git says, and an operand is not.
    astray: list = field(default_factory=list)

    @property
    def faults(self):
        return self.broken + self.outdated + self.astray

    @property
    def must_fail(self):
        """Any other fault needs a warning at least."""
        return bool(self.broken or (self.outdated and not self.is_held))

    def require(self, holds, otherwise):
        if not holds:
            self.broken.append(otherwise)

    def compare(self, what, wanted, loaded):
        if wanted != loaded:
            self.outdated.append(f"{what} is {loaded}, not {wanted}")


def of(lab, spec):
    """The truth of each node that a group lists or selects."""
    lab.cluster.forget()
    return {
        name(node): _of_node(lab.cluster, node, group, spec)
        for group in spec["nodeGroups"].values()
        for node in lab.cluster.nodes()
        if name(node) in group.get("nodes", []) or has_labels(node, group.get("selector", {"": ""}))
    }


def _of_node(cluster, node, group, spec):
    truth, machine = Truth(), cluster.machines[name(node)]
    operators = spec.get("operators", {})
    if group.get("state") == "absent":
        _nothing_left(truth, cluster, machine)
        return truth
    taints = {t["key"] for t in dig(node, "spec.taints", [])} - {t["key"] for t in machine.taints}
    truth.require(machine.is_up and not taints, f"it takes no pods: {sorted(taints)}")
    _host(truth, machine, group.get("host", {}))
    if gpu := group.get("gpu"):
        _gpus(truth, cluster, machine, gpu)
        if machine.functions(AMD):
            truth.is_held |= spec.get("defaults") == 2 and len(cluster.machines) == 1
            _amd_operands(truth, cluster, machine, gpu, operators.get("amdGpu", {}))
        elif dig(gpu, "devicePlugin.enabled", True):
            _nvidia_operands(truth, cluster, machine, gpu, operators.get("nvidiaGpu", {}))
    for module in group.get("kernelModules", {}).values():
        _kernel_module(truth, cluster, machine, module)
    _rdma(truth, machine, group.get("rdma", {}))
    return truth


def _nothing_left(truth, cluster, machine):
    pods = [name(p) for p in cluster.pods(machine.name) if namespace(p) in OPERAND_NAMESPACES]
    gpus = [key for key in machine.boot.resources if key.startswith(("amd.com/", "nvidia.com/"))]
    left = [
        *pods,
        *gpus,
        *machine.boot.devices,
        *(machine.boot.drivers.keys() & machine.modules - {"mlx_compat"}),
    ]
    truth.require(not left, f"left over: {left}")


def _host(truth, machine, host):
    for argument in host.get("kernelArguments", []):
        truth.require(argument in machine.kernel_arguments, f"it did not boot with {argument}")
    for module in host.get("blacklistModules", []):
        truth.require(module not in machine.modules, f"{module} is loaded")
    if pages := host.get("hugepages"):
        found = machine.boot.huge_pages
        truth.require(found == {pages["size"]: pages["count"]}, f"its huge pages are {found}")
    if kubelet := host.get("kubelet"):
        found = json.loads(machine.boot.kubelet)
        truth.require(kubelet.items() <= found.items(), f"its kubelet started with {found}")


def _gpus(truth, cluster, machine, gpu):
    vendor = AMD if machine.functions(AMD) else NVIDIA
    mode, driver = gpu.get("mode", "container"), gpu.get("driver", {})
    truth.is_held = driver.get("rollout") == "manual"
    prefix = "amd.com/" if vendor == AMD else "nvidia.com/"
    found = {key: n for key, n in machine.boot.resources.items() if key.startswith(prefix)}
    wanted = (_amd_resources if vendor == AMD else _nvidia_resources)(machine, gpu)
    if _uses_dra(gpu):
        _published(truth, cluster, machine, vendor, sum(wanted.values()))
        wanted = {}
    # Where the spec gives no name, the plugin's own is right.
    is_met = found == wanted or (None in wanted and [*found.values()] == [*wanted.values()])
    truth.require(is_met, f"it advertises {found}, not {wanted}")
    if mode == "vgpu":
        _vgpus(truth, cluster, machine, gpu)
    elif mode != "container":
        bound = len(machine.on_vfio(vendor))
        truth.require(bound == sum(wanted.values()), f"{bound} devices are on vfio-pci")
    if vendor == AMD and mode != "pf-passthrough":
        _amd_driver(truth, cluster, machine, gpu)
    elif mode == "container":
        _nvidia_driver(truth, cluster, machine, gpu)
        clients = machine.boot.mps and machine.boot.mps[-1]
        truth.require(clients == _sharing(gpu, "mps").get("replicas"), f"MPS serves {clients}")


def _vgpus(truth, cluster, machine, gpu):
    stated, loaded = gpu["vgpu"], machine.boot.drivers.get("nvidia")
    made = [mdev.rpartition(" ")[2] for mdev in machine.boot.vgpus]
    truth.require(made == [stated["type"]], f"its vGPUs are {made}")
    truth.require("nvidia_vgpu_vfio" in machine.modules, "the vGPU manager is not loaded")
    truth.compare("the manager", stated["managerImage"], loaded and loaded.image.rpartition("-")[0])
    pods = [
        pod for pod in cluster.pods(machine.name) if re.search("vgpu-(host-)?manager", name(pod))
    ]
    for pod in pods:
        if owners := dig(pod, "metadata.ownerReferences"):
            daemons = cluster.get("DaemonSet", owners[0]["name"], namespace(pod))
            truth.is_held = dig(daemons, "spec.updateStrategy.type") == "OnDelete"
        else:
            truth.astray.append("an earlier manager's pod is still there")


def _uses_dra(gpu):
    return gpu.get("allocation") == "dra"


def _published(truth, cluster, machine, vendor, count):
    driver = claims.AMD if vendor == AMD else claims.NVIDIA
    usable = [d for d in machine.boot.devices.get(driver, []) if not d.get("taints")]
    truth.require(len(usable) == count, f"{driver} serves {len(usable)} devices, not {count}")
    truth.require(cluster.get("DeviceClass", driver), f"{driver} has no class")


def _amd_resources(machine, gpu):
    mode, partition = gpu.get("mode", "container"), gpu.get("partition", "spx-nps1")
    naming = dig(gpu, "devicePlugin.naming", "single" if mode == "container" else "mixed")
    called = partition.replace("-", "_") if mode == "container" else f"gpu_{mode[:2]}"
    count = gpu["count"] * gpu.get("vfs", 1) * PARTITIONS[partition[:3].upper()]
    return {gpu.get("resourceName", f"amd.com/{called if naming == 'mixed' else 'gpu'}"): count}


def _sharing(gpu, method):
    stated = gpu.get(method, {})
    return {"replicas": stated} if isinstance(stated, int) else stated


def _nvidia_resources(machine, gpu):
    if gpu.get("mode") == "vgpu":
        start, memory = machine.devices[0].vgpu
        called = f"nvidia.com/{start.split()[0]}_{gpu['vgpu']['type']}"
        return {called: gpu["count"] * memory // int(called.rpartition("-")[2][:-1])}
    if gpu.get("mode", "container") != "container":
        return {gpu.get("resourceName"): gpu["count"]}
    mig, slicing = gpu.get("mig", {}), _sharing(gpu, "timeSlicing") or _sharing(gpu, "mps")
    mig = {"profile": mig} if isinstance(mig, str) else mig
    counts = {"gpu": gpu["count"]}
    if profile := mig.get("profile"):
        called = f"mig-{profile}" if mig.get("strategy") == "mixed" else "gpu"
        counts = {called: gpu["count"] * dict(machine.devices[0].mig_slices)[profile]}
    for entry in mig.get("layout", []):
        counts["gpu"] -= len(entry["cards"])
        counts |= {f"mig-{p}": n * len(entry["cards"]) for p, n in entry["profiles"].items()}
    suffix = ".shared" if slicing.get("rename") else ""
    return {
        f"nvidia.com/{k}{suffix}": n * slicing.get("replicas", 1) for k, n in counts.items() if n
    }


def _amd_driver(truth, cluster, machine, gpu):
    module = "gim" if gpu.get("mode") == "vf-passthrough" else "amdgpu"
    driver, loaded = gpu.get("driver", {}), machine.boot.drivers.get(module)
    truth.require(module in machine.modules, f"{module} is not loaded")
    if driver.get("source") == "inbox":
        truth.require(not loaded, f"the out-of-tree {module} is loaded")
        orders = dig(cluster.get("NodeModulesConfig", machine.name), "spec.modules")
        truth.require(not orders, f"KMM still runs modprobe {module} at each boot")
    elif module in machine.modules:
        truth.require(loaded, f"the host's own {module} is loaded")
    if loaded and driver.get("source") != "inbox":
        truth.compare("the version", driver["version"], loaded.image.rpartition("-")[2])
        own = [item for item in loaded.parameters if not item.startswith("vf_num=")]
        truth.compare("the parameters", driver.get("parameters", []), own)
        _compare_image(truth, cluster, driver, loaded)
    if "partition" in gpu:
        split = "-".join(machine.partition).lower()
        truth.require(split == gpu["partition"], f"the cards are split as {split}")


def _compare_image(truth, cluster, wanted, loaded):
    if repository := wanted.get("image", "").partition(":")[0]:
        truth.compare("the image", repository, loaded.image.partition(":")[0])
    if "sign" in wanted:
        recipe = builds.recipe_of(cluster, loaded.image) or ""
        truth.compare("the signature", True, wanted["sign"]["keySecret"] in recipe)


def _nvidia_driver(truth, cluster, machine, gpu):
    driver, loaded = gpu.get("driver", {}), machine.boot.drivers.get("nvidia")
    if not (loaded and "nvidia" in machine.modules):
        truth.broken.append("nvidia is not loaded")
        return
    for feature, module in DIRECT_MODULES.items():
        is_wanted = feature in gpu.get("gpuDirect", [])
        truth.compare(f"{module} being loaded", is_wanted, module in machine.modules)
    truth.compare("the version", driver["version"], loaded.image.rpartition(":")[2].split("-")[0])
    truth.compare("the parameters", driver.get("parameters", []), list(loaded.parameters))
    _compare_image(truth, cluster, driver, loaded)
    env = dict(driver.get("env", {}))
    if "kernelModuleType" in driver:
        env["KERNEL_MODULE_TYPE"] = driver["kernelModuleType"]
    truth.compare("the environment", env, {key: loaded.env.get(key) for key in env})
    validators = cluster.pods(
        machine.name, f"nvidia-{'dra' if _uses_dra(gpu) else 'operator'}-validator"
    )
    truth.require(any(map(is_ready, validators)), "it has not passed validation")


def _operand(truth, cluster, machine, container, is_on, *names):
    """Returns the container, if it runs. Its pod must hold each of the names that is given."""
    pods = list(filter(is_ready, cluster.pods(machine.name, container)))
    if bool(pods) != is_on:
        truth.astray.append(f"{container} {'runs' if pods else 'does not run'}")
    if not (pods and is_on):
        return None
    held = json.dumps(pods[0]["spec"])
    truth.astray += [f"{container} lacks {word}" for word in names if word and word not in held]
    return next(each for each in pods[0]["spec"]["containers"] if each["name"] == container)


def _amd_operands(truth, cluster, machine, gpu, settings):
    images, plugin = settings.get("images", {}), gpu.get("devicePlugin", {})
    for container, is_on, image in (
        ("device-plugin", plugin.get("enabled", not _uses_dra(gpu)), plugin.get("image")),
        ("plugin", _uses_dra(gpu), images.get("draDriver")),
        ("node-labeller-container", gpu.get("labeller", True), images.get("nodeLabeller")),
        ("metrics-exporter-container", gpu.get("metrics", False), images.get("metricsExporter")),
        ("device-config-manager-container", "partition" in gpu, images.get("configManager")),
    ):
        _operand(truth, cluster, machine, container, is_on, image, images.get("init"))


def _nvidia_operands(truth, cluster, machine, gpu, settings):
    is_for_pods = gpu.get("mode", "container") == "container"
    operands = NVIDIA_OPERANDS if is_for_pods else NVIDIA_VM_OPERANDS
    if gpu.get("mode") == "vgpu":
        operands = NVIDIA_VGPU_OPERANDS
    if _uses_dra(gpu):
        operands = NVIDIA_DRA_OPERANDS
        gates = [f"{k}={str(v).lower()}" for k, v in settings.get("draFeatureGates", {}).items()]
        _operand(truth, cluster, machine, "gpus", True, *gates)
        _operand(truth, cluster, machine, "compute-domains", settings.get("computeDomains", False))
    for operand, container in operands.items():
        stated = dig(settings, f"operands.{operand}", {})
        is_on = stated.get("enabled", gpu.get("metrics", True) or not operand.startswith("dcgm"))
        is_on &= operand != "dcgm" or not _uses_dra(gpu) or "enabled" in stated
        is_on &= operand != "migManager" or bool(machine.devices[0].mig_slices)
        config = settings.get("metricsConfig") if operand == "dcgmExporter" else None
        if running := _operand(truth, cluster, machine, container, is_on, config):
            held = running.get("resources", {}) | {"env": environment(running)}
            for part in ("env", "requests", "limits"):
                if not stated.get(part, {}).items() <= held.get(part, {}).items():
                    truth.astray.append(f"{container} lacks {part} {stated[part]}")
    if is_for_pods:
        names = map(settings.get, ("gdsVersion", "gdrcopyVersion"))
        secret = dig(gpu, "driver.pullSecret")
        _operand(truth, cluster, machine, "nvidia-driver-ctr", True, secret, *names)


def _kernel_module(truth, cluster, machine, module):
    missing = set(module["modules"]) - machine.modules
    truth.require(not missing, f"{sorted(missing)} are not loaded")
    if loaded := machine.boot.drivers.get(module["modules"][0]):
        truth.compare("the parameters", module.get("parameters", []), list(loaded.parameters))
        truth.compare("the firmware", module.get("firmwarePath"), loaded.firmware)
        in_tree = set(module.get("removeInTree", [])) & machine.modules
        truth.compare("what it replaces", set(), in_tree)
        _compare_image(truth, cluster, module, loaded)
        build, recipe = module.get("build", {}), builds.recipe_of(cluster, loaded.image) or ""
        words = [value for key, value in build.items() if key != "makeArguments"]
        for word in [*words, *build.get("makeArguments", [])]:
            truth.compare(f"being built with {word}", True, json.dumps(word)[1:-1] in recipe)


def _rdma(truth, machine, rdma):
    mode = machine.boot.rdma_mode
    truth.require(rdma.get("mode", mode) == mode, f"its RDMA devices are {mode}")
    wanted = {f"rdma/{k}": v.get("rdmaHcaMax", 63) for k, v in rdma.get("shared", {}).items()}
    wanted |= {f"openshift.io/{k}": v["vfs"] for k, v in rdma.get("sriov", {}).items()}
    for resource, count in wanted.items():
        found = machine.boot.resources.get(resource)
        truth.require(found == count, f"it advertises {found} {resource}, not {count}")
