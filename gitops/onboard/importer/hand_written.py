"""Guesses a spec from manifests that people wrote: a group for each selector that they use."""

from gitops.catalog import amd, kubevirt, nvidia, openshift, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import block, blocks, word, words
from gitops.onboard.draft import Draft, fresh_name
from gitops.onboard.importer.readers import host, rdma
from gitops.onboard.importer.readers.kmm import read_module
from gitops.onboard.importer.readers.networks import read_networks
from gitops.onboard.importer.readers.nfd import read_nfd
from gitops.onboard.installed_operators import read_config_maps, read_operators
from gitops.onboard.vendors.amd import card_of, read_device_config
from gitops.onboard.vendors.nvidia import policy_driver, read_cluster_policy, read_nvidia_driver
from gitops.render.parts import given


def _role(pool: str) -> Obj:
    return {openshift.NODE_ROLE_PREFIX + pool: ""}


def _add_group(draft: Draft, hint: str, selector: Obj, otherwise: Obj | None = None) -> str:
    """`otherwise` is what an object with no selector reaches."""
    name = fresh_name(hint, draft.groups)
    usable = {key: value for key, value in selector.items() if isinstance(value, str)}
    draft.groups[name] = {
        "selector": usable or otherwise or _role(openshift.WORKER_POOL),
        "nodeLabels": "admin",
        # Host settings come from the site's own MachineConfigs, so no new pool is wanted.
        "pool": openshift.WORKER_POOL,
    }
    return name


def _hosts(draft: Draft) -> None:
    groups = {}
    for pool in draft.given.of(kinds.MACHINE_CONFIG_POOL):
        # OpenShift owns these two, and a spec never renders them.
        if (role := name_of(pool)) not in openshift.BUILT_IN_POOLS:
            name = groups[role] = fresh_name(role, draft.groups)
            members = host.members_of(pool) or {"selector": _role(role)}
            draft.groups[name] = members | {"ownPool": True}
            draft.claim(kinds.MACHINE_CONFIG_POOL, name, pool)
    for config in draft.given.of(kinds.MACHINE_CONFIG):
        role = host.role_of(config) or openshift.WORKER_POOL
        if role not in groups:
            groups[role] = fresh_name(role, draft.groups)
            draft.groups[groups[role]] = {"selector": _role(role), "pool": role}
        host.keep_verbatim(draft, groups[role], config)
    host.read_registry(draft)


def _gpus(draft: Draft) -> None:
    for obj in draft.given.of(kinds.DEVICE_CONFIG):
        name = _add_group(
            draft, name_of(obj), block(obj, "spec", "selector"), {amd.GPU_LABEL: "true"}
        )
        draft.groups[name] |= read_device_config(draft, name, obj, card_of(obj))
    read_cluster_policy(draft)
    for obj in draft.given.of(kinds.NVIDIA_DRIVER):
        selector = block(obj, "spec", "nodeSelector")
        name = _add_group(draft, name_of(obj), selector, {nvidia.PRESENT_LABEL: "true"})
        fields = read_nvidia_driver(draft, name, obj)
        gpu = {"vendor": "nvidia"} | fields.get("gpu", {})
        # In a group it would also move the DOCA driver, which the NicClusterPolicy places.
        gpu["gpuDirect"] = [feature for feature in gpu.get("gpuDirect", ()) if feature != "rdma"]
        draft.groups[name] |= fields | {"gpu": gpu}
    if draft.first(kinds.CLUSTER_POLICY) and not draft.first(kinds.NVIDIA_DRIVER):
        draft.settings(operators.NVIDIA_GPU).update(policy_driver(draft))


def _functions(policy: Obj) -> set[str]:
    names = words(policy, "spec", "nicSelector", "pfNames")
    return {word(policy, "spec", "resourceName"), *(name.partition("#")[0] for name in names)}


def _nics(draft: Draft) -> None:
    rdma.read_nic_policy(draft)
    if draft.first(kinds.NIC_CLUSTER_POLICY):
        settings = draft.settings(operators.NVIDIA_NETWORK)
        settings |= {"driver": rdma.doca_driver(draft)} | given(shared=rdma.shared_devices(draft))
    rdma.read_sriov_config(draft)
    # Policies with one selector share a group, unless they have a NIC or a resource in common.
    used: dict[str, tuple[Obj, set[str]]] = {}
    for obj in draft.given.of(kinds.SRIOV_NODE_POLICY):
        selector, wanted = block(obj, "spec", "nodeSelector"), _functions(obj)
        fitting = (
            n for n, (same, taken) in used.items() if same == selector and not taken & wanted
        )
        name = next(fitting, "") or _add_group(draft, "sriov", selector)
        used.setdefault(name, (selector, set()))[1].update(wanted)
        rdma.read_sriov_policy(draft, name, obj)
    read_networks(draft)


def _host_devices(draft: Draft) -> None:
    obj = draft.given.get(kinds.HYPER_CONVERGED, kubevirt.HYPER_CONVERGED_NAME)
    if obj is None:
        return
    draft.settings(operators.VIRTUALIZATION)
    draft.claim(kinds.HYPER_CONVERGED, kubevirt.HYPER_CONVERGED_NAME, obj)
    devices = {
        word(entry, "resourceName"): {"id": word(entry, "pciDeviceSelector")}
        for entry in blocks(obj, "spec", "permittedHostDevices", "pciHostDevices")
        if not (entry.get("externalResourceProvider") or entry.get("disabled"))
    }
    if devices:
        draft.groups[_add_group(draft, "host-devices", {})]["hostDevices"] = devices


def guess_nothing(draft: Draft) -> None:
    """The last resort, under which the overlay carries every object."""
    draft.data["adopted"] = True


def guess(draft: Draft) -> None:
    guess_nothing(draft)
    read_operators(draft)
    _hosts(draft)
    read_nfd(draft)
    _gpus(draft)
    for obj in draft.given.of(kinds.MODULE):
        name = _add_group(draft, name_of(obj), block(obj, "spec", "selector"))
        read_module(draft, name, "module", obj)
    _nics(draft)
    _host_devices(draft)
    read_config_maps(draft)
