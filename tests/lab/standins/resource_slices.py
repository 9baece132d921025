"""ResourceSlices: each kubelet plugin publishes its devices, and the kubelet wipes them.

It wipes all as it starts, and those of a plugin that stays away. One that is back in time finds
its slice as it wants it, and writes nothing.
"""

from tests.lab.api import new
from tests.lab.claims import slices_on
from tests.lab.objects import name

# In place of the kubelet's 30 seconds.
GRACE_STEPS = 3


def step(cluster):
    for node in cluster.nodes():
        machine = cluster.machines[name(node)]
        if machine.is_up and "slices-frozen" not in machine.faults:
            _wipe(cluster, machine)
            for driver, devices in machine.boot.devices.items():
                _publish(cluster, machine, node, driver, devices)


def _wipe(cluster, machine):
    boot = machine.boot
    for driver in boot.missed_steps.keys() - boot.devices.keys():
        boot.missed_steps[driver] += 1
    boot.missed_steps = {d: n for d, n in boot.missed_steps.items() if n <= GRACE_STEPS}
    for each in slices_on(cluster, machine.name):
        if each["spec"]["driver"] not in boot.missed_steps:
            cluster.delete(each)


def _publish(cluster, machine, node, driver, devices):
    machine.boot.missed_steps[driver] = 0
    pool = {"name": machine.name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": machine.name, "pool": pool, "devices": devices}
    called = f"{machine.name}-{driver}-{machine.boot.id[:5]}"
    cluster.ensure(new("ResourceSlice", called, owner=node, spec=spec))
