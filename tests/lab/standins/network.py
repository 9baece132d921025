"""The NVIDIA network operator: DOCA driver, device plugins, address pools and networks."""

import ipaddress
import json

from tests.lab.api import new
from tests.lab.containers import program
from tests.lab.daemon_sets import container, daemon_set, is_available
from tests.lab.hardware import MELLANOX, Driver
from tests.lab.objects import dig, digest, is_ready, labels, name
from tests.lab.standins import driver_upgrades, olm
from tests.lab.standins.nfd import PREFIX as FEATURE
from tests.lab.standins.nvidia_driver import KERNEL, OS_RELEASE, OSTREE, image
from tests.lab.standins.nvidia_operands import GPU_TOLERATION

HAS_NIC = {f"{FEATURE}pci-15b3.present": "true"}
WAIT = "network.nvidia.com/operator.mofed.wait"
RESOURCE_NAME = "k8s.v1.cni.cncf.io/resourceName"
UPGRADE = driver_upgrades.Kind("nvidia.com/ofed-driver-upgrade-state", "mofed-container")
AFTER_DRIVER = HAS_NIC | {WAIT: "false"}
# State, section of the policy, DaemonSet, pod label, node selector.
OPERANDS = (
    (
        "RDMA-device-plugin",
        "rdmaSharedDevicePlugin",
        "rdma-shared-dp-ds",
        "app=rdma-shared-dp",
        AFTER_DRIVER,
    ),
    (
        "SRIOV-device-plugin",
        "sriovDevicePlugin",
        "network-operator-sriov-device-plugin",
        "app=sriovdp",
        AFTER_DRIVER,
    ),
    ("ipoib-cni", "secondaryNetwork.ipoib", "kube-ipoib-cni-ds", "name=ipoib-cni", {}),
    ("nv-ipam-cni", "nvIpam", "nv-ipam-node", "name=nv-ipam-node", {}),
    (
        "nic-feature-discovery",
        "nicFeatureDiscovery",
        "nic-feature-discovery-ds",
        "name=nic-feature-discovery",
        {},
    ),
    (
        "doca-telemetry-service",
        "docaTelemetryService",
        "doca-telemetry-service",
        "app=doca-telemetry",
        HAS_NIC,
    ),
)
NETWORKS = {
    "MacvlanNetwork": "macvlan",
    "IPoIBNetwork": "ipoib",
    "HostDeviceNetwork": "host-device",
}


def step(cluster):
    if not (space := olm.running(cluster, "nvidia-network-operator")):
        return
    for policy in cluster.all("NicClusterPolicy"):
        if name(policy) == "nic-cluster-policy":
            _reconcile(cluster, policy, space)
        else:
            cluster.set_status(policy, state="ignore")
    for kind, plugin in NETWORKS.items():
        for network in cluster.all(kind):
            resource = dig(network, "spec.resourceName")
            resource = resource and (resource if "/" in resource else f"nvidia.com/{resource}")
            is_made = attach(cluster, network, plugin, resource, owner=network)
            cluster.set_status(network, state="ready" if is_made else "error")


def attach(cluster, network, plugin, resource, owner=None):
    """Makes the attachment definition, whether or not any node has the interface."""
    spec = network["spec"]
    space = spec.get("networkNamespace") or network["metadata"].get("namespace", "default")
    if not cluster.get("Namespace", space):
        return None
    config = {"cniVersion": "0.3.1", "name": name(network), "type": plugin}
    config |= {key: spec[key] for key in ("master", "mode", "mtu", "vlan") if key in spec}
    config["ipam"] = json.loads(spec.get("ipam") or "{}")
    if chained := spec.get("metaPlugins"):
        head = {key: config.pop(key) for key in ("cniVersion", "name")}
        config = head | {"plugins": [config, *json.loads(f"[{chained}]")]}
    definition = new(
        "NetworkAttachmentDefinition",
        name(network),
        space,
        owner=owner,
        spec={"config": json.dumps(config)},
    )
    definition["metadata"]["annotations"] = {RESOURCE_NAME: resource} if resource else {}
    return cluster.ensure(definition)


def _reconcile(cluster, policy, space):
    spec = policy["spec"]
    nodes = [node for node in cluster.nodes() if HAS_NIC.items() <= labels(node).items()]
    placement = {"tolerations": [GPU_TOLERATION, *spec.get("tolerations", [])]}
    if "nodeAffinity" in spec:
        placement["affinity"] = {"nodeAffinity": spec["nodeAffinity"]}
    states = {"OFED": _drivers(policy, space, nodes, placement)} if "ofedDriver" in spec else {}
    for state, section, called, mark, selector in OPERANDS:
        if operand := dig(spec, section):
            key, value = mark.split("=")
            main = container(value, image(operand), CONFIG=operand.get("config", ""))
            options = {"pod_labels": {key: value}, "nodeSelector": selector} | placement
            states[state] = [daemon_set(policy, called, space, [main], **options)]
    live = cluster.own(policy, "DaemonSet", [d for wanted in states.values() for d in wanted])
    # Here, unlike in the GPU operator, a DaemonSet that wants no pod is not ready.
    up = {name(d) for d in live if is_available(d) and d["status"]["desiredNumberScheduled"]}
    applied = {f"state-{state}": "ignore" for state in ("OFED", *(row[0] for row in OPERANDS))}
    for state, wanted in states.items():
        applied[f"state-{state}"] = (
            "ready" if wanted and set(map(name, wanted)) <= up else "notReady"
        )
    cluster.set_status(
        policy,
        state="notReady" if "notReady" in applied.values() else "ready",
        appliedStates=[{"name": key, "state": state} for key, state in applied.items()],
    )
    for node in nodes:
        is_loaded = any(map(is_ready, cluster.pods(name(node), "mofed-container")))
        cluster.label(node, {WAIT: str("ofedDriver" in spec and not is_loaded).lower()})
    upgrades = dig(spec, "ofedDriver.upgradePolicy", {})
    driver_upgrades.step(cluster, nodes, UPGRADE, upgrades)
    if "nvIpam" in spec:
        olm.bring_crds(cluster, "nv-ipam.nvidia.com")
        for pool in cluster.all("IPPool", space):
            cluster.set_status(pool, allocations=_blocks(pool, cluster.nodes()))


def _drivers(policy, space, nodes, placement):
    driver, result = policy["spec"]["ofedDriver"], {}
    env = {item["name"]: item.get("value", "") for item in driver.get("env", [])}
    for held in map(labels, nodes):
        system = "".join(held.get(OS_RELEASE + key, "") for key in ("ID", "VERSION_ID"))
        app = f"mofed-{system}-{digest(held.get(KERNEL), 10)}"
        result[app] = daemon_set(
            policy,
            f"{app}-ds",
            space,
            [container("mofed-container", image(driver, f"-{system}-amd64"), **env)],
            pod_labels={"app": app, "nvidia.com/ofed-driver": ""},
            strategy="OnDelete",
            nodeSelector=HAS_NIC | {key: held[key] for key in (KERNEL, OSTREE) if key in held},
            **placement,
        )
    return list(result.values())


def _blocks(pool, nodes):
    subnet, size = ipaddress.ip_network(pool["spec"]["subnet"]), pool["spec"]["perNodeBlockSize"]
    return [
        {
            "nodeName": name(node),
            "startIP": str(subnet[first]),
            "endIP": str(subnet[first + size - 1]),
        }
        for node, first in zip(nodes, range(1, subnet.num_addresses - size, size), strict=False)
    ]


@program("mofed-container")
def _load_doca(run):
    loaded = run.memory.setdefault("driver", Driver(run.container["image"], env=run.env))
    run.machine.boot.drivers["mlx_compat"] = loaded
    run.modules.add("mlx_compat")


def _matching(machine, selectors):
    def fits(device):
        values = {
            "vendors": device.vendor,
            "deviceIDs": device.id,
            "devices": device.id,
            "ifNames": device.interface,
            # Only a VF has a physical function.
            "pfNames": device.interface if device.parent is not None else None,
            "pciAddresses": machine.address(device),
            "drivers": "mlx5_core",
            "linkTypes": "infiniband" if device.link == "IB" else "ether",
        }
        return all(
            values[key] in wanted for key, wanted in selectors.items() if wanted and key in values
        )

    return list(filter(fits, machine.functions(MELLANOX)))


@program("rdma-shared-dp")
def _advertise_shared(run):
    """It stays ready with no device. Before v1.5.2 it discards Ethernet ports."""
    tag = run.pod["spec"]["containers"][0]["image"].rpartition(":")[2]
    is_old = tag.startswith("v1.") and tuple(map(int, tag[1:].split(".")[:3])) < (1, 5, 2)
    for entry in json.loads(run.env["CONFIG"])["configList"]:
        found = [
            d for d in _matching(run.machine, entry["selectors"]) if d.link == "IB" or not is_old
        ]
        resource = f"{entry.get('resourcePrefix', 'rdma')}/{entry['resourceName']}"
        run.advertise(resource, entry["rdmaHcaMax"] if found else 0)


@program("sriovdp")
def _advertise_whole(run):
    for entry in json.loads(run.env["CONFIG"])["resourceList"]:
        resource = f"{entry.get('resourcePrefix', 'nvidia.com')}/{entry['resourceName']}"
        run.advertise(resource, len(_matching(run.machine, entry["selectors"])))
