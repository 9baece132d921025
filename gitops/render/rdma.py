"""The NicClusterPolicy: the DOCA driver, the RDMA device plugins, IPoIB and NV-IPAM."""

import json
from collections import defaultdict

from gitops.catalog import marks, openshift, operators, rdma, releases
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.render.parts import env_list, given, in_order, one_of
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec import installation, usage
from gitops.spec.models.drivers import DocaDriver
from gitops.spec.models.groups import NodeGroup
from gitops.spec.models.networks import WholeDevices
from gitops.spec.models.operators import NetworkOperand, NvidiaNetwork
from gitops.spec.nics import doca_driver, on_rdma_nodes, served_for_addresses


def _component(out: Rendering, name: NetworkOperand, config: Obj | None = None) -> Obj:
    stated = (out.spec.operators.nvidia_network or NvidiaNetwork.blank()).images.get(name)
    image = stated or installation.release_of(out.spec, operators.NVIDIA_NETWORK).images[name]
    return {
        name: out.images.in_parts(image) | given(config=config and json.dumps(config, indent=2))
    }


def _driver(out: Rendering, driver: DocaDriver) -> Obj:
    spec, upgrade = out.spec, driver.upgrade
    repository, _, tag = (
        installation.release_of(spec, operators.NVIDIA_NETWORK).images["driver"].rpartition(":")
    )
    image = f"{driver.image or repository}:{driver.version or tag}"
    env = spec.edition.doca_env if driver.default_env else {}
    # On a single node, a drain would evict the operator that runs it.
    drains = spec.openshift.topology != "single-node" if upgrade.drain is None else upgrade.drain
    served = {group.architecture for group in spec.groups.values() if on_rdma_nodes(spec, group)}
    for architecture in sorted(served) or [openshift.X86]:
        parts = out.images.in_parts(image, f"-{releases.os_tag(spec.platform)}-{architecture}")
    return parts | {
        **given(env=env_list({**env, **driver.env})),
        **{f"{name}Probe": probe for name, probe in sorted(driver.probes.items())},
        "upgradePolicy": {
            "autoUpgrade": driver.rollout == "automatic",
            "maxParallelUpgrades": upgrade.max_parallel,
            "drain": {
                "enable": drains,
                "force": upgrade.force is not False,
                "deleteEmptyDir": upgrade.delete_empty_dir is not False,
                "timeoutSeconds": upgrade.timeout_seconds,
            },
        },
    }


def _plugins(out: Rendering, settings: NvidiaNetwork, groups: list[NodeGroup]) -> Obj:
    """One configuration serves every node, so a name that groups share takes all their NICs."""
    shared: dict[tuple[str, int], set[str]] = defaultdict(set)
    whole: dict[str, list[WholeDevices]] = defaultdict(list)
    for entries in (settings.shared, *(group.rdma.shared for group in groups)):
        for name, devices in entries.items():
            shared[name, devices.rdma_hca_max].update(devices.interfaces)
    for group in groups:
        for name, nics in group.rdma.host_device.items():
            whole[name].append(nics)
    config_list = [
        {"resourceName": name, "rdmaHcaMax": most, "selectors": {"ifNames": sorted(interfaces)}}
        for (name, most), interfaces in sorted(shared.items())
    ]
    resource_list = [
        {
            "resourcePrefix": rdma.HOST_DEVICE_PREFIX,
            "resourceName": name,
            "selectors": given(
                vendors=[rdma.VENDOR_ID],
                pfNames=sorted({name for each in nics for name in each.interfaces}),
                pciAddresses=sorted({address for each in nics for address in each.pci_addresses}),
                isRdma=True,
            ),
        }
        for name, nics in sorted(whole.items())
    ]
    plugins = (
        _component(out, "rdmaSharedDevicePlugin", {"configList": config_list}) if shared else {}
    )
    if whole:
        plugins |= _component(out, "sriovDevicePlugin", {"resourceList": resource_list})
    return plugins


def _affinity(groups: list[NodeGroup]) -> Obj | None:
    """Listed nodes share one label, so that listing another restarts no driver."""
    selectors = {
        tuple(sorted((group.selector or {marks.RDMA_LABEL: "true"}).items())) for group in groups
    }
    terms = [
        {"matchExpressions": [one_of(key, [value]) for key, value in selector]}
        for selector in sorted(selectors)
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return required if terms else None


def render(out: Rendering) -> None:
    spec = out.spec
    settings = spec.operators.nvidia_network or NvidiaNetwork.blank()
    networks = [network for network in spec.networks.values() if network.uses_network_operator]
    groups = [group for group in spec.groups.values() if on_rdma_nodes(spec, group)]
    if not (groups or networks or usage.stands_alone(spec, operators.NVIDIA_NETWORK)):
        return
    served = groups + [group for group in spec.groups.values() if served_for_addresses(spec, group)]
    taints = [taint for group in served for taint in group.tolerate_taints]
    driver = doca_driver(spec)
    serves_other_nodes = spec.adopted and (settings.driver or settings.shared)
    policy = given(
        nodeAffinity=None if serves_other_nodes else _affinity(groups),
        tolerations=in_order(settings.tolerations, [*taints, *settings.tolerate_taints]),
        ofedDriver=driver and _driver(out, driver),
    ) | _plugins(out, settings, groups)
    if any(network.type == "ipoib" for network in networks):
        policy["secondaryNetwork"] = _component(out, "ipoib")
    if any(network.ipam == "nv-ipam" for network in networks):
        policy |= _component(out, "nvIpam")
    if settings.nic_feature_discovery:
        policy |= _component(out, "nicFeatureDiscovery")
    if settings.telemetry:
        policy |= _component(out, "docaTelemetryService")
    why = "Has NVIDIA's network operator run the NIC driver and plugins that the groups need."
    body = {"spec": policy}
    out.add(kinds.NIC_CLUSTER_POLICY, rdma.POLICY_NAME, Wave.DRIVERS, why, body, fixed_name=True)
