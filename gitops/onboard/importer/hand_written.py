"""Guesses a spec from manifests that people wrote: a group for each selector that they use."""

from collections import defaultdict

from gitops.catalog import kubevirt, openshift, operators
from gitops.kube import kinds
from gitops.kube.fields import Obj, items, mapping, strings, text
from gitops.kube.objects import name_of
from gitops.onboard.draft import Draft, fresh_name, role_selector
from gitops.onboard.importer.readers import host, rdma
from gitops.onboard.importer.readers.kmm import read_module
from gitops.onboard.importer.readers.networks import read_networks
from gitops.onboard.importer.readers.nfd import read_nfd
from gitops.onboard.installed_operators import read_config_maps, read_operators
from gitops.onboard.vendors import vendor_readers
from gitops.spec import usage


def guess(draft: Draft) -> None:
    """Fills the draft from the given objects."""
    guess_nothing(draft)
    read_operators(draft)
    _read_hosts(draft)
    read_nfd(draft)
    for vendor in vendor_readers().values():
        vendor.read_hand_written(draft)
    for obj in draft.given.of(kinds.MODULE):
        with draft.attempt():
            name = draft.add_group(name_of(obj), mapping(obj, "spec", "selector"))
            read_module(draft, name, "module", obj)
    _read_nics(draft)
    read_networks(draft)
    with draft.attempt():
        _read_host_devices(draft)
    read_config_maps(draft)
    # The site has these from elsewhere. Unlisted, the first new group would install them again.
    for operator, needed in usage.companions().items():
        for companion in needed if operator.key in draft.operators else ():
            draft.settings(companion)


def guess_nothing(draft: Draft) -> None:
    """Leaves the draft without groups, so that the overlay carries every object."""
    draft.data["adopted"] = True


def _read_hosts(draft: Draft) -> None:
    groups = {}
    for pool in draft.given.of(kinds.MACHINE_CONFIG_POOL):
        # OpenShift owns these two, and a spec never renders them.
        if (role := name_of(pool)) not in openshift.BUILT_IN_POOLS:
            with draft.attempt():
                members = host.members_of(pool) or {"selector": role_selector(role)}
                name = groups[role] = fresh_name(role, draft.groups)
                draft.groups[name] = members | {"ownPool": True}
                draft.claim(kinds.MACHINE_CONFIG_POOL, name, pool)
    for config in draft.given.of(kinds.MACHINE_CONFIG):
        with draft.attempt():
            role = host.role_of(config) or openshift.WORKER_POOL
            name = groups.get(role) or fresh_name(role, draft.groups)
            draft.groups.setdefault(name, {"selector": role_selector(role), "pool": role})
            host.keep_verbatim(draft, name, config)
            groups[role] = name
    with draft.attempt():
        host.read_registry(draft)


def _nics_and_resource(policy: Obj) -> set[str]:
    names = strings(policy, "spec", "nicSelector", "pfNames")
    return {text(policy, "spec", "resourceName"), *(name.partition("#")[0] for name in names)}


def _read_nics(draft: Draft) -> None:
    with draft.attempt():
        rdma.read_nic_policy(draft)
    rdma.read_for_all_nodes(draft)
    rdma.read_sriov_config(draft)
    # Policies with one selector share a group, unless they have a NIC or a resource in common.
    used: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for obj in draft.given.of(kinds.SRIOV_NODE_POLICY):
        with draft.attempt():
            selector, wanted = mapping(obj, "spec", "nodeSelector"), _nics_and_resource(obj)
            alike = used[repr(sorted(selector.items()))]
            with_room = (name for name, taken in alike.items() if taken.isdisjoint(wanted))
            name = next(with_room, "") or draft.add_group("sriov", selector)
            rdma.read_sriov_policy(draft, name, obj)
            alike.setdefault(name, set()).update(wanted)


def _read_host_devices(draft: Draft) -> None:
    obj = draft.given.get(kinds.HYPER_CONVERGED, kubevirt.HYPER_CONVERGED_NAME)
    if obj is None:
        return
    draft.settings(operators.VIRTUALIZATION)
    draft.claim(kinds.HYPER_CONVERGED, kubevirt.HYPER_CONVERGED_NAME, obj)
    devices = {
        text(entry, "resourceName"): {"id": text(entry, "pciDeviceSelector")}
        for entry in items(obj, "spec", "permittedHostDevices", "pciHostDevices")
        if not (entry.get("externalResourceProvider") or entry.get("disabled"))
    }
    if devices:
        draft.groups[draft.add_group("host-devices", {})]["hostDevices"] = devices
