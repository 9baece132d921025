"""Why the DOCA driver does not load, or a NIC plugin finds no port."""

import json
from collections.abc import Iterator

from gitops.catalog import rdma, sriov
from gitops.contracts.reasons.symptoms import NIC_DRIVER_FAILS, POD_FAILS, WRONG_COUNT
from gitops.judge.causes import sources
from gitops.judge.causes.case import Case, setting
from gitops.judge.causes.rules import Diagnosis, Table
from gitops.judge.operands.pods import images_of
from gitops.kube.fields import Obj, mapping, strings
from gitops.kube.objects import name_of
from gitops.kube.quoting import some
from gitops.stack.pod_settings import parse_image
from gitops.stack.rdma import NicPlugin, NicPolicy, shared_plugin_defect

rule = Table()
_PLUGIN = "Mellanox/k8s-rdma-shared-dev-plugin"
_STORAGE_MODULES = ("ib_isert", "nvme_rdma", "nvmet_rdma", "rpcrdma", "xprtrdma", "ib_srpt")
_OTHER_VENDORS_MODULES = (rdma.CONFLICTING_MODULE, "bnxt_re", "qedr", "rdma_rxe")
#: Those behind the devices that the shared plugin wants of every port.
_USER_MODULES = ("ib_umad", "ib_uverbs", "rdma_ucm")


def _is_set(policy: NicPolicy, variable: str) -> bool:
    return policy.driver_env.get(variable, "").lower() == "true"


def _failing_driver(case: Case) -> NicPolicy | None:
    """The policy, if the driver's own container fails and has loaded nothing."""
    is_stuck = case.failing == rdma.DRIVER_CONTAINER and rdma.DOCA_MODULE not in case.seen.modules
    return case.of(NicPolicy) if is_stuck else None


@rule(
    "OtherRdmaDriverLoaded",
    NIC_DRIVER_FAILS,
    "Another vendor's RDMA module holds ib_core, so DOCA cannot replace it.",
    sources.NETWORK_RELEASE_NOTES,
)
def other_driver_loaded(case: Case) -> Diagnosis | None:
    loaded = [module for module in _OTHER_VENDORS_MODULES if module in case.seen.modules]
    if not (loaded and _failing_driver(case)):
        return None
    evidence = f"NFD sees {', '.join(loaded)} loaded, which holds the ib_core that DOCA replaces"
    return Diagnosis(evidence, case.blacklisting(loaded))


@rule(
    "StorageModulesLoaded",
    NIC_DRIVER_FAILS,
    "A storage module holds the kernel's RDMA stack, and DOCA is not told to unload it.",
    "Mellanox/network-operator-docs:docs/advanced/doca-drivers.rst",
)
def storage_modules_loaded(case: Case) -> Diagnosis | None:
    policy, variable = _failing_driver(case), "UNLOAD_STORAGE_MODULES"
    loaded = [module for module in _STORAGE_MODULES if module in case.seen.modules]
    if not (policy and loaded) or _is_set(policy, variable):
        return None
    where = setting(policy.manifest, "spec.ofedDriver.env", "rdma.driver.env")
    evidence = f"NFD sees {', '.join(loaded)} loaded, and {variable} is not true"
    return Diagnosis(evidence, f'Set {variable} to "true" under {where}')


@rule(
    "NfsRdmaBesideNvme",
    NIC_DRIVER_FAILS,
    "With NFS over RDMA, DOCA replaces the NVMe modules, which the host has loaded.",
    sources.NETWORK_RELEASE_NOTES,
)
def nfs_beside_nvme(case: Case) -> Diagnosis | None:
    policy, variable = _failing_driver(case), "ENABLE_NFSRDMA"
    if not (policy and _is_set(policy, variable) and "nvme" in case.seen.modules):
        return None
    where = setting(policy.manifest, "spec.ofedDriver.env", "rdma.driver.env")
    return Diagnosis(f"{variable} is true, and NFD sees nvme loaded", f"Unset it under {where}")


@rule(
    "RdmaModeExclusive",
    POD_FAILS.at("RdmaPlugin"),
    "The shared RDMA plugin exits on a node whose RDMA subsystem is exclusive.",
    _PLUGIN + ":pkg/resources/resources_manager.go",
)
def mode_exclusive(case: Case) -> Diagnosis | None:
    argument = sriov.RDMA_ARGUMENTS["exclusive"]
    is_shared = case.daemon_set and name_of(case.daemon_set) == rdma.SHARED_PLUGIN
    if not (is_shared and case.failing and case.booted.boots_with(argument)):
        return None
    return Diagnosis(
        f"the node boots with {argument}, which is exclusive mode, and the plugin needs shared",
        "Remove that argument, which reboots the pool, or keep the shared plugin off the node",
    )


def _empty_resource(case: Case) -> tuple[NicPolicy, NicPlugin, Obj] | None:
    """The plugin of a resource that the node has none of, with that resource's selectors."""
    policy, resource = case.of(NicPolicy), case.subject.resource
    for plugin in policy.plugins if policy and not case.node.allocatable.get(resource) else ():
        if policy and resource in plugin.resources:
            selectors = plugin.resources[resource].get("selectors")
            return policy, plugin, selectors if isinstance(selectors, dict) else {}
    return None


@rule(
    "InterfaceNotOnNode",
    WRONG_COUNT,
    "The resource selects interfaces by names that the node does not have.",
    _PLUGIN + "#44",
)
def interface_not_on_node(case: Case) -> Diagnosis | None:
    if not ((empty := _empty_resource(case)) and case.seen.ports):
        return None
    policy, plugin, selectors = empty
    listed = strings(selectors, "ifNames") + strings(selectors, "pfNames")
    listed += strings(plugin.resources[case.subject.resource], "devices")
    names = [name.partition("#")[0] for name in listed]
    if not names or not case.seen.ports.isdisjoint(names):
        return None
    where = setting(policy.manifest, f"spec.{plugin.component}.config", "the interfaces under rdma")
    evidence = f"it asks for {some(names, 4)}, and the node has {some(sorted(case.seen.ports), 10)}"
    return Diagnosis(evidence, f"Name the node's own interfaces in {where}")


@rule(
    "NicIdNotOnNode",
    WRONG_COUNT,
    "The resource selects NICs by PCI ids that the node does not have.",
    _PLUGIN + "#94",
)
def id_not_on_node(case: Case) -> Diagnosis | None:
    if not ((empty := _empty_resource(case)) and case.seen.devices):
        return None
    policy, plugin, selectors = empty
    vendors = strings(selectors, "vendors") or [rdma.VENDOR_ID]
    wanted = strings(selectors, "deviceIDs") + strings(selectors, "devices")
    if not wanted or case.seen.count(f"{v}:{d}" for v in vendors for d in wanted):
        return None
    has = (
        some([pci_id for v in vendors for pci_id in case.seen.of_vendor(v)], 4)
        or "none of its vendor"
    )
    where = setting(policy.manifest, f"spec.{plugin.component}.config")
    evidence = f"it asks for the devices {some(wanted, 4)}, and the node has {has}"
    return Diagnosis(evidence, f"Correct the ids in {where}")


def _empty_shared(case: Case) -> tuple[NicPolicy, NicPlugin, Obj] | None:
    empty = _empty_resource(case)
    return empty if empty and empty[1].daemon_set == rdma.SHARED_PLUGIN else None


@rule(
    "RdmaModulesMissing",
    WRONG_COUNT,
    "The shared plugin drops every port while a module for RDMA's user devices is not loaded.",
    _PLUGIN + "#192",
    late=True,
)
def modules_missing(case: Case) -> Diagnosis | None:
    modules = case.seen.modules
    absent = [module for module in _USER_MODULES if module not in modules]
    if not (_empty_shared(case) and "mlx5_core" in modules and absent):
        return None
    how = "a MachineConfig with a file in /etc/modules-load.d"
    how = "host.loadModules in the spec" if case.context.has_spec else how
    return Diagnosis(
        f"NFD does not see {', '.join(absent)} loaded", f"Load them by {how}. That reboots the pool"
    )


@rule(
    "SharedPluginTooOld",
    WRONG_COUNT,
    "Before v1.5.2 the shared plugin drops Ethernet ports, which have no issm device.",
    _PLUGIN + "#159",
)
def plugin_too_old(case: Case) -> Diagnosis | None:
    if not (empty := _empty_shared(case)):
        return None
    policy, plugin, selectors = empty
    running = next(iter(images_of(mapping(case.pod, "spec")).values()), "")
    version = plugin.image.version or parse_image(running).version
    names = strings(selectors, "ifNames") + strings(selectors, "linkTypes")
    is_infiniband = names and all(name.startswith(("ib", "infiniband")) for name in names)
    if is_infiniband or not (defect := shared_plugin_defect(version)):
        return None
    where = setting(policy.manifest, f"spec.{plugin.component}.version")
    return Diagnosis(f"the plugin is {version}, and {defect}", f"Set {where} to v1.5.2 or later")


def ports_asked(case: Case) -> Iterator[str]:
    """What a resource selects, beside the node's NICs."""
    policy, resource = case.of(NicPolicy), case.subject.resource
    for plugin in policy.plugins if policy else ():
        if resource in plugin.resources:
            asked = json.dumps(plugin.resources[resource].get("selectors") or {}, default=str)
            yield f"spec.{plugin.component}.config selects {asked}"
            if has := [*case.seen.of_vendor(rdma.VENDOR_ID), *sorted(case.seen.ports)]:
                yield f"the node has {some(has, 12)}"
