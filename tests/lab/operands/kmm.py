"""KMM's pods: the one that looks for an image, and the worker that runs modprobe."""

from tests.lab import claims, workloads
from tests.lab.containers import Crashed, NotPulled, program
from tests.lab.hardware import AMD, Driver
from tests.lab.objects import annotations, labels, parsed
from tests.lab.operands import amd
from tests.lab.standins import builds, nfd
from tests.lab.standins.kmm_nodes import ACTION, CONFIG

COMPANIONS = {"amdgpu": ["amdkcl", "amdttm"]}


@program("puller")
def _pull(run):
    if not builds.exists(run.cluster, run.container["image"]):
        raise NotPulled


@program("worker")
def _work(run):
    """AMD's operator gives its vfio container the same name, and NFD's chart its worker."""
    if labels(run.pod).get("role") == "worker":
        nfd.publish_by_chart(run)
        return
    if ACTION not in labels(run.pod):
        amd.bind_or_unbind(run)
        return
    config = parsed(annotations(run.pod)[CONFIG])
    main = config["modprobe"]["moduleName"].replace("-", "_")
    modules = {main, *COMPANIONS.get(main, []), *config["modprobe"].get("modulesLoadingOrder", [])}
    modules = {module.replace("-", "_") for module in modules}
    if labels(run.pod)[ACTION] == "Load":
        _load(run.machine, main, modules, config)
    else:
        _unload(run, main, modules)


def _splittable(machine):
    return [i for i, device in enumerate(machine.devices) if device.vendor == AMD and device.vf_id]


def _load(machine, main, modules, config):
    boot, parameters = machine.boot, tuple(config["modprobe"].get("parameters", []))
    boot.modules -= set(config.get("inTreeModulesToRemove", []))
    # modprobe succeeds, and does nothing, where a module of that name is loaded already.
    if main in boot.modules:
        return
    boot.modules |= modules
    firmware = config["modprobe"].get("firmwarePath")
    boot.drivers[main] = Driver(config["containerImage"], parameters, firmware=firmware)
    can_split = machine.has_iommu and "sriov-off-in-firmware" not in machine.faults
    if main == "gim" and can_split and "amdgpu" not in boot.modules:
        count = dict(item.partition("=")[::2] for item in parameters).get("vf_num", 1)
        boot.vfs |= dict.fromkeys(_splittable(machine), int(count))


def _unload(run, main, modules):
    machine, boot = run.machine, run.machine.boot
    is_claimed = main == "amdgpu" and workloads.holders(run.cluster, run.node, claims.AMD)
    if main in boot.modules and (is_claimed or "gpu-in-use" in machine.faults):
        raise Crashed(f"modprobe: FATAL: Module {main} is in use.")
    boot.modules -= modules
    boot.drivers.pop(main, None)
    # The VFs go with GIM, and those of its next load are new devices that nothing has bound.
    if main == "gim":
        boot.vfs = {i: count for i, count in boot.vfs.items() if i not in _splittable(machine)}
        machine.unbind_vfio(AMD)
