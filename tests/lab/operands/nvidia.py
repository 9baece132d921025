"""NVIDIA's validators, device plugins, feature discovery, and MIG and vfio managers."""

from collections import Counter

from tests.lab.containers import Blocked, Crashed, environment, program
from tests.lab.hardware import NVIDIA
from tests.lab.objects import labels, name, parsed
from tests.lab.operands.nvidia_vgpu import serves_vgpus
from tests.lab.standins.nvidia_operands import MIG_CONFIG, STOCK_LAYOUTS

PCI_NAMES = {
    "1db6": "GV100GL_TESLA_V100_PCIE_32GB",
    "1eb8": "TU104GL_TESLA_T4",
    "20f1": "GA100_A100_PCIE_40GB",
    "2236": "GA102GL_A10",
}


@program("driver-validation", "toolkit-validation")
def _await_driver(run):
    if "nvidia" not in run.machine.modules:
        raise Blocked


@program("plugin-validation")
def _await_capacity(run):
    """Runs once, and accepts any capacity of one or more."""
    if not any(key.startswith("nvidia.com/") for key in run.machine.boot.resources):
        raise Blocked


def _sharing(run):
    """Read at start and when the node's label changes. An edit of the ConfigMap is not seen."""
    default = environment(run.sibling("config-manager")).get("DEFAULT_CONFIG")
    key = labels(run.node).get("nvidia.com/device-plugin.config") or default
    if not (key and (config := run.mounted("/available-configs"))):
        return {}
    if run.memory.get("key") != key:
        data = config.get("data", {})
        if key not in data:
            raise Crashed(f"specified config {key} does not exist")
        sharing = parsed(data[key]).get("sharing", {})
        is_mps = "mps" in sharing
        method = sharing.get("mps" if is_mps else "timeSlicing", {})
        run.memory.update(key=key, sharing=method | {"is_mps": is_mps})
    return run.memory["sharing"]


def _replicas(sharing):
    return max((item["replicas"] for item in sharing.get("resources", [])), default=1)


@program("mps-control-daemon-ctr")
def _serve_shares(run):
    sharing = _sharing(run)
    if not (sharing.get("is_mps") and "nvidia" in run.machine.modules):
        return
    if _replicas(sharing) > (48 if run.machine.devices[0].open_modules else 16):
        raise Crashed("invalid MPS configuration: maximum allowed replicas exceeded")
    run.mps = (run.pod["metadata"]["uid"], run.memory["key"], _replicas(sharing))


@program("nvidia-device-plugin")
def _advertise(run):
    if "nvidia" not in run.machine.modules:
        return
    strategy, sharing, counts = run.env["MIG_STRATEGY"], _sharing(run), Counter()
    if sharing.get("is_mps"):
        if strategy == "mixed":
            raise Crashed("using --mig-strategy=mixed is not supported with MPS")
        # It registers once the daemon answers, and never asks again.
        if not (run.machine.boot.mps or run.memory.get("registered") == run.memory["key"]):
            return
        run.memory["registered"] = run.memory["key"]
    for index in range(len(run.machine.off_vfio(NVIDIA))):
        slices = run.machine.mig.get(index) if strategy != "none" else None
        for profile, count in (slices or {None: 1}).items():
            is_named = profile and strategy == "mixed"
            counts[
                f"nvidia.com/mig-{profile.replace('+', '.')}" if is_named else "nvidia.com/gpu"
            ] += count
    replicas = {item["name"]: item["replicas"] for item in sharing.get("resources", [])}
    for resource, count in counts.items():
        suffix = ".shared" if resource in replicas and sharing.get("renameByDefault") else ""
        run.advertise(resource + suffix, count * replicas.get(resource, 1))


@program("gpu-feature-discovery")
def _label(run):
    cards, sharing = run.machine.off_vfio(NVIDIA), _sharing(run)
    driver = run.machine.boot.drivers.get("nvidia")
    if not (cards and driver and "nvidia" in run.machine.modules):
        return
    replicas, method = _replicas(sharing), "mps" if sharing.get("is_mps") else "time-slicing"
    is_renamed = replicas > 1 and not sharing.get("renameByDefault")
    found = {
        "gpu.product": cards[0].product + "-SHARED" * is_renamed,
        "gpu.count": len(cards),
        "gpu.replicas": replicas,
        "gpu.sharing-strategy": method if replicas > 1 else "none",
        "mps.capable": str(method == "mps").lower(),
        "mig.capable": str(bool(cards[0].mig_slices)).lower(),
        "mig.strategy": run.env["MIG_STRATEGY"],
    }
    if "@" not in driver.image:
        found["cuda.driver-version.full"] = driver.image.rpartition(":")[2].partition("-")[0]
    run.cluster.label(run.node, {f"nvidia.com/{key}": str(value) for key, value in found.items()})


@program("nvidia-mig-manager")
def _slice(run):
    """Acts when the label changes. Until then `success` belongs to the previous layout."""
    chosen, machine = labels(run.node).get(MIG_CONFIG), run.machine
    if not chosen or "mig-manager-hangs" in machine.faults:
        return
    if run.memory.get("layout") != chosen:
        run.memory["layout"], state = chosen, "pending"
    else:
        layout = _layout(run, chosen)
        is_possible = layout is not None and "gpu-in-use" not in machine.faults
        machine.mig = layout if is_possible else machine.mig
        state = "success" if machine.mig == layout else "failed"
    run.cluster.label(run.node, {f"{MIG_CONFIG}.state": state})


def _layout(run, chosen):
    """Slices by card index, or None if the cards cannot hold them."""
    cards = run.machine.off_vfio(NVIDIA)
    limits = dict(cards[0].mig_slices) if cards else {}
    if (config := run.mounted("/mig-parted-config")) and name(config) != STOCK_LAYOUTS:
        known = parsed(config["data"]["config.yaml"])["mig-configs"]
    else:
        by_count = {count: profile for profile, count in limits.items()}
        balanced = {by_count.get(7): 2, by_count.get(3): 1, by_count.get(2): 1}
        built_in = {f"all-{profile}": {profile: count} for profile, count in limits.items()}
        built_in |= {"all-disabled": None, "all-balanced": balanced}
        known = {key: [{"devices": "all", "mig-devices": value}] for key, value in built_in.items()}
    layout = {
        index: slices
        for entry in known.get(chosen, [])
        if (slices := entry.get("mig-devices"))
        for index in (range(len(cards)) if entry["devices"] == "all" else entry["devices"])
    }
    fits = all(n <= limits.get(profile, 0) for s in layout.values() for profile, n in s.items())
    return layout if fits and chosen in known else None


@program("nvidia-vfio-manager")
def _bind(run):
    run.machine.bind_vfio(NVIDIA, [device.id for device in run.machine.functions(NVIDIA)])


@program("vfio-pci-validation")
def _await_vfio(run):
    if run.machine.off_vfio(NVIDIA) and not serves_vgpus(run):
        raise Blocked


@program("nvidia-sandbox-device-plugin-ctr")
def _advertise_to_vms(run):
    """It looks for mediated devices once, as it starts."""
    for device in run.machine.on_vfio(NVIDIA):
        run.advertise(f"nvidia.com/{PCI_NAMES.get(device.id, device.id)}", 1)
    for mdev, count in run.memory.setdefault("vgpus", run.machine.boot.vgpus).items():
        run.advertise(f"nvidia.com/{mdev.replace(' ', '_')}", count)
