"""The kubelet plugins of NVIDIA's and AMD's DRA drivers. Each looks for devices as it starts."""

from tests.lab import claims
from tests.lab.containers import Crashed, program
from tests.lab.hardware import AMD, NVIDIA
from tests.lab.operands.amd import PARTITIONS

_TYPES = {str: "string", int: "int"}


def _device(called, **attributes):
    typed = {key: {_TYPES[type(value)]: value} for key, value in attributes.items()}
    return {"name": called, "attributes": typed}


def _publish(run, driver, module, devices):
    if driver not in run.memory:
        if module not in run.machine.modules:
            raise Crashed("error enumerating all possible devices")
        run.memory[driver] = devices
    run.devices[driver] = run.memory[driver]


@program("gpus")
def _nvidia(run):
    cards = enumerate(run.machine.off_vfio(NVIDIA))
    devices = [_device(f"gpu-{n}", type="gpu", productName=card.product) for n, card in cards]
    _publish(run, claims.NVIDIA, "nvidia", devices)
    is_watching = "NVMLDeviceHealthCheck=true" in run.env.get("FEATURE_GATES", "")
    if is_watching and "unhealthy-gpu" in run.machine.faults:
        first, *others = run.devices[claims.NVIDIA]
        taint = {"key": f"{claims.NVIDIA}/xid", "value": "79", "effect": "NoSchedule"}
        run.devices[claims.NVIDIA] = [first | {"taints": [taint]}, *others]


@program("compute-domains")
def _compute_domains(run):
    devices = [_device(f"{kind}-0", type=kind, id=0) for kind in ("channel", "daemon")]
    _publish(run, claims.COMPUTE_DOMAINS, "nvidia", devices)


@program("plugin")
def _amd(run):
    machine = run.machine
    devices = [
        _device(f"gpu-{index}-{128 + part}", type="amdgpu" + "-partition" * (parts > 1))
        for index, card in enumerate(machine.off_vfio(AMD))
        for parts in [PARTITIONS[machine.partition[0]] if card.partitionable else 1]
        for part in range(parts)
    ]
    _publish(run, claims.AMD, "amdgpu", devices)
