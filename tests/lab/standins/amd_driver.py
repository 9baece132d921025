"""The AMD GPU operator's drivers: its KMM Module, and the node labels that go with it."""

from tests.lab.api import new
from tests.lab.objects import dig, labels, name, namespace
from tests.lab.standins import amd_upgrades, amd_vfio
from tests.lab.standins.amd_upgrades import TAINT as UPGRADE_TAINT
from tests.lab.standins.amd_vfio import node_label
from tests.lab.standins.kmm import version_label
from tests.lab.standins.kmm_nodes import NMC, entry_of
from tests.lab.standins.openshift import INTERNAL_REGISTRY

PARTITION_TOLERATION = {"key": "amd-dcm", "value": "up", "operator": "Equal"}


def driver_type(config):
    return dig(config, "spec.driver.driverType", "container")


def is_managed(config):
    """The default of `enable` needs its parent object."""
    return dig(config, "spec.driver.enable", "driver" in config["spec"])


def has_module(config):
    return is_managed(config) and driver_type(config) != "pf-passthrough"


def _version(config):
    return dig(config, "spec.driver.version") or "6.2.2"


def install(cluster, config, nodes):
    """Returns the status fields about drivers. A Module that is no longer wanted is left alone."""
    states = _node_states(cluster, config, nodes) if has_module(config) else {}
    for node in nodes:
        if is_managed(config):
            cluster.label(node, {node_label(config, "driver"): driver_type(config)})
        if has_module(config) and version_label(config) not in labels(node):
            cluster.label(node, {version_label(config): _version(config)})
        if is_managed(config) and driver_type(config) != "container":
            amd_vfio.step(cluster, config, node)
    if not has_module(config):
        return {}
    module = cluster.ensure(_module(cluster, config, nodes))
    return {"driver": dig(module, "status.moduleLoader"), "nodeModuleStatus": states}


def remove(cluster, config, nodes):
    """Returns whether everything is gone. A node that left the selector keeps its labels."""
    for node in nodes:
        cluster.taint(node, UPGRADE_TAINT, False)
        cluster.label(node, {node_label(config, "driver"): None, version_label(config): None})
    if module := cluster.get("Module", name(config), namespace(config)):
        cluster.delete(module)
        return False
    if driver_type(config) == "pf-passthrough":
        # It waits for every worker, even one that can never succeed.
        waits = [amd_vfio.step(cluster, config, node) for node in nodes]
        return not any(waits)
    for node in nodes:
        amd_vfio.abandon(cluster, config, node)
    return True


def _module(cluster, config, nodes):
    driver, is_gim = config["spec"]["driver"], driver_type(config) == "vf-passthrough"
    repository = driver.get("image") or f"{INTERNAL_REGISTRY}$MOD_NAMESPACE/amdgpu_kmod"
    mappings = {}
    for release in (cluster.machines[name(node)].release for node in nodes):
        system = f"coreos-{release.rhel}"
        source = f"{system}-{name(config)}-{namespace(config)}"
        data = {"dockerfile": "ARG DTK_AUTO\nFROM ${DTK_AUTO}\n"}
        cluster.ensure(new("ConfigMap", source, namespace(config), owner=config, data=data))
        tag = f"{system}-{release.kernel}{'-vf-passthrough' * is_gim}-{_version(config)}"
        mappings[release.kernel] = {
            "literal": release.kernel,
            "containerImage": f"{repository}:{tag}",
            "build": {"dockerfileConfigMap": {"name": source}},
        }
        if {"keySecret", "certSecret"} <= driver.get("imageSign", {}).keys():
            mappings[release.kernel]["sign"] = driver["imageSign"]
    modprobe = {"moduleName": "gim"}
    if not is_gim:
        modprobe = {"moduleName": "amdgpu", "firmwarePath": "firmwareDir/updates"}
    if parameters := dig(driver, "kernelModuleConfig.parameters"):
        modprobe["parameters"] = parameters
    loader = {
        "modprobe": modprobe,
        "version": _version(config),
        "kernelMappings": list(mappings.values()),
    }
    spec = {
        "selector": dig(config, "spec.selector", {}),
        "tolerations": [*driver.get("tolerations", []), UPGRADE_TAINT, PARTITION_TOLERATION],
        "moduleLoader": {
            "serviceAccountName": "amd-gpu-operator-kmm-module-loader",
            "container": loader,
        },
    }
    return new("Module", name(config), namespace(config), owner=config, spec=spec)


def _node_states(cluster, config, nodes):
    states = {}
    for node in nodes:
        loaded = dig(entry_of(cluster.get(NMC, name(node)), "status", config), "config", {})
        states[name(node)] = {key: loaded.get(key) for key in ("containerImage", "kernelVersion")}
    if dig(config, "spec.driver.upgradePolicy.enable"):
        images = {node: state["containerImage"] for node, state in states.items()}
        for node, state in amd_upgrades.step(
            cluster, config, nodes, _version(config), images
        ).items():
            states[node]["status"] = state
    return states
