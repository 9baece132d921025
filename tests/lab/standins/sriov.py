"""The SR-IOV network operator: policies become node states, and its daemon makes the VFs."""

from tests.lab.api import new
from tests.lab.containers import program
from tests.lab.daemon_sets import container, daemon_set
from tests.lab.hardware import MELLANOX
from tests.lab.objects import (
    annotations,
    dig,
    has_labels,
    is_deleted,
    is_selected,
    name,
    namespace,
    share,
)
from tests.lab.standins import olm
from tests.lab.standins.network import attach
from tests.lab.workloads import drain

STATE = "SriovNetworkNodeState"
PREFIX = "sriovnetwork.openshift.io/"
PHASES = (f"{PREFIX}desired-state", f"{PREFIX}current-state")
FINALIZER = f"netattdef.finalizers.{PREFIX[:-1]}"
WORKERS = {"node-role.kubernetes.io/worker": ""}
FACTORY_VFS = 16


def step(cluster):
    space = olm.running(cluster, "sriov-network-operator")
    if not (config := space and cluster.get("SriovOperatorConfig", "default", space)):
        return
    selector = dig(config, "spec.configDaemonNodeSelector") or WORKERS
    with_plugin = selector | {f"{PREFIX}device-plugin": "Enabled"}
    for called, chosen in (
        ("sriov-network-config-daemon", selector),
        ("sriov-device-plugin", with_plugin),
    ):
        options = {"nodeSelector": chosen, "tolerations": [{"operator": "Exists"}]}
        cluster.ensure(daemon_set(config, called, space, [container(called)], **options))
    policies = cluster.all("SriovNetworkNodePolicy", space)
    for node in cluster.nodes():
        if has_labels(node, selector):
            pools = _pools_of(cluster, node)
            state = cluster.ensure(new(STATE, name(node), space, owner=config, spec={}))
            wanted = _wanted(
                state, [p for p in policies if has_labels(node, p["spec"]["nodeSelector"])]
            )
            cluster.patch(state, {"spec": {"interfaces": wanted or None}})
            mode = dig(pools[0], "spec.rdmaMode") if len(pools) == 1 else None
            cluster.patch(state, {"spec": {"system": {"rdmaMode": mode} if mode else None}})
            cluster.label(node, {f"{PREFIX}device-plugin": "Enabled" if wanted else "Disabled"})
    for kind, plugin in (("SriovNetwork", "sriov"), ("SriovIBNetwork", "ib-sriov")):
        for network in cluster.all(kind, space):
            _network(cluster, network, plugin)


def _pools_of(cluster, node):
    pools = cluster.all("SriovNetworkPoolConfig")
    return [pool for pool in pools if is_selected(node, dig(pool, "spec.nodeSelector", {}))]


def _has_room(cluster, node):
    """Nodes of no pool go one at a time. A pool with no limit has none. Two pools drain none."""
    if len(pools := _pools_of(cluster, node)) > 1:
        return False
    peers = [other for other in cluster.nodes() if _pools_of(cluster, other) == pools]
    busy = sum(annotations(other).get(PHASES[0], "Idle") != "Idle" for other in peers)
    return busy < share(dig(pools[0], "spec.maxUnavailable", "100%") if pools else 1, len(peers))


def _network(cluster, network, plugin):
    """An owner reference cannot cross namespaces, so a finalizer removes the definition."""
    definition = attach(cluster, network, plugin, f"openshift.io/{network['spec']['resourceName']}")
    if definition and is_deleted(network):
        cluster.delete(definition)
    cluster.finalizer(network, FINALIZER, not is_deleted(network))


def _wanted(state, policies):
    interfaces = {}
    for policy in sorted(policies, key=lambda p: -dig(p, "spec.priority", 99)):
        spec = policy["spec"]
        ranges = dict(item.partition("#")[::2] for item in dig(spec, "nicSelector.pfNames", []))
        for nic in dig(state, "status.interfaces", []):
            if _selects(spec["nicSelector"], ranges, nic):
                entry = interfaces.setdefault(nic["name"], {"vfGroups": []})
                entry |= {key: nic[key] for key in ("name", "pciAddress")}
                entry |= {key: spec[key] for key in ("numVfs", "mtu", "linkType") if key in spec}
                group = {
                    k: spec[k] for k in ("resourceName", "deviceType", "isRdma", "mtu") if k in spec
                }
                vf_range = ranges.get(nic["name"]) or f"0-{spec['numVfs'] - 1}"
                entry["vfGroups"].append(group | {"policyName": name(policy), "vfRange": vf_range})
    return list(interfaces.values())


def _selects(selector, names, nic):
    return (
        all(selector.get(key, nic[key]) == nic[key] for key in ("vendor", "deviceID"))
        and nic["name"] in (names or [nic["name"]])
        and nic["pciAddress"] in (selector.get("rootDevices") or [nic["pciAddress"]])
    )


@program("sriov-network-config-daemon")
def _configure(run):
    cluster, machine = run.cluster, run.machine
    if not (state := cluster.get(STATE, machine.name, namespace(run.pod))):
        return
    asked = {entry["name"]: entry for entry in dig(state, "spec.interfaces", [])}
    nics = {index: device for index, device in enumerate(machine.devices) if device.interface}
    wanted = {index: dig(asked.get(nic.interface), "numVfs", 0) for index, nic in nics.items()}
    sync, error, mode = "Succeeded", None, dig(state, "spec.system.rdmaMode", "")
    if "sriov-off-in-firmware" in machine.faults and any(wanted.values()):
        sync, error = "Failed", "cannot configure SR-IOV: the device has no sriov_totalvfs"
    elif "sriov-daemon-hangs" in machine.faults:
        pass
    elif mode != machine.rdma_mode or any(
        machine.boot.vfs.get(i, 0) != n for i, n in wanted.items()
    ):
        sync = "InProgress"
        _change(run, state, wanted, mode)
    else:
        if annotations(state).get(PHASES[0], "Idle") != "Idle":
            cluster.cordon(run.node, False)
        for obj in (state, run.node):
            cluster.annotate(obj, dict.fromkeys(PHASES, "Idle"))
    interfaces = [
        _describe(machine, i, nic, asked.get(nic.interface, {})) for i, nic in nics.items()
    ]
    cluster.set_status(
        state,
        syncStatus=sync,
        lastSyncError=error,
        interfaces=interfaces,
        system={"rdmaMode": machine.boot.rdma_mode},
    )


def _change(run, state, wanted, mode):
    """One reboot sets both the RDMA mode and the total of VFs in a Mellanox card's firmware."""
    cluster, machine = run.cluster, run.machine
    firmware = {i: n for i, n in wanted.items() if n and machine.devices[i].vendor == MELLANOX}
    needs_reboot = (firmware, mode) != (machine.firmware_vfs, machine.rdma_mode)
    if not needs_reboot and not any(machine.boot.vfs.get(index) for index in wanted):
        machine.boot.vfs |= wanted
    elif annotations(state).get(PHASES[0], "Idle") == "Idle":
        if _has_room(cluster, run.node):
            phase = "Reboot_Required" if needs_reboot else "Drain_Required"
            for obj in (state, run.node):
                cluster.annotate(obj, dict(zip(PHASES, (phase, "Draining"), strict=True)))
            cluster.cordon(run.node)
    elif drain(cluster, run.node):
        if needs_reboot:
            machine.firmware_vfs, machine.rdma_mode = firmware, mode
            machine.reboot()
        else:
            machine.boot.vfs |= wanted


def _describe(machine, index, nic, asked):
    count = machine.boot.vfs.get(index, 0)
    vfs = [
        {
            "vfID": n,
            "pciAddress": f"0000:{index + 16:02x}:{n // 8 + 1:02x}.{n % 8}",
            "deviceID": nic.vf_id,
        }
        for n in range(count)
    ]
    described = {
        "name": nic.interface,
        "pciAddress": machine.address(nic),
        "vendor": nic.vendor,
        "deviceID": nic.id,
        "driver": "mlx5_core",
        "linkType": nic.link,
        "mtu": asked.get("mtu", 1500) if count else 1500,
        "numVfs": count,
        "Vfs": vfs,
    }
    if "sriov-off-in-firmware" not in machine.faults:
        described["totalvfs"] = machine.firmware_vfs.get(index, FACTORY_VFS)
    return {key: value for key, value in described.items() if value}


@program("sriov-device-plugin")
def _advertise(run):
    state = run.cluster.get(STATE, run.machine.name, namespace(run.pod))
    made = {run.machine.devices[i].interface: count for i, count in run.machine.boot.vfs.items()}
    for interface in dig(state, "spec.interfaces", []):
        for group in interface["vfGroups"]:
            first, _, last = group["vfRange"].partition("-")
            count = len(range(made.get(interface["name"], 0))[int(first) : int(last) + 1])
            run.advertise(f"openshift.io/{group['resourceName']}", count)
