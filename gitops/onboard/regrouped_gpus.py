"""A rendered group's GPUs and host devices, from the ids and labels that are expected of it."""

import re

from gitops.catalog import amd, marks, nvidia, operators, vendors
from gitops.catalog.modes import Mode
from gitops.contracts.expectations import GroupExpectation
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.objects import name_of
from gitops.onboard.common_fields import block, blocks, parsed, word, words
from gitops.onboard.draft import Draft
from gitops.onboard.init.hardware import card_fields
from gitops.onboard.vendors.amd import read_device_config
from gitops.onboard.vendors.nvidia import read_nvidia_driver
from gitops.render.parts import given


def _own(draft: Draft, kind: Kind, field: str, name: str, expected: GroupExpectation) -> Obj | None:
    """The object of the group's name, or else a renamed one with the group's selector."""
    identity = {k: v for k, v in expected.labels.items() if k == marks.GROUP_LABEL}
    selector = (expected.selector or {}) | identity
    fitting = [
        o for o in draft.unclaimed(kind) if block(o, "spec", field).items() >= selector.items()
    ]
    return min(fitting, key=lambda obj: name_of(obj) != name, default=None)


def _permit(draft: Draft, pci_id: str) -> Obj:
    entries = blocks(
        draft.first(kinds.HYPER_CONVERGED), "spec", "permittedHostDevices", "pciHostDevices"
    )
    return next((e for e in entries if word(e, "pciDeviceSelector").lower() == pci_id), {})


def _config_map(draft: Draft, identity: str, name: str, namespace: str) -> Obj:
    if found := draft.given.get(kinds.CONFIG_MAP, name, namespace):
        draft.claim(kinds.CONFIG_MAP, identity, found)
    return block(found, "data")


def _amd(draft: Draft, name: str, expected: GroupExpectation, card: Obj) -> Obj:
    obj = _own(draft, kinds.DEVICE_CONFIG, "selector", name, expected)
    if obj is None:
        return {"gpu": card}
    fields = read_device_config(draft, name, obj, card)
    gpu = fields["gpu"]
    if partition := expected.labels.get(amd.PARTITION_LABEL):
        gpu["partition"] = partition
        profiles = word(obj, "spec", "configManager", "config", "name")
        _config_map(draft, f"{name}-partitions", profiles, draft.namespace_of(operators.AMD_GPU))
    for passed in words(obj, "spec", "driver", "vfioConfig", "deviceIDs"):
        gpu |= given(resourceName=word(_permit(draft, f"{amd.VENDOR_ID}:{passed}"), "resourceName"))
        if "deviceIds" in card and gpu["mode"] == Mode.VF_PASSTHROUGH:
            gpu["vfDeviceId"] = passed
    return fields


def _mig(draft: Draft, policy: Obj, layout: str) -> Obj:
    if layout in ("", nvidia.MIG_DISABLED):
        return {}
    strategy = given(strategy=word(policy, "mig", "strategy"))
    name, namespace = (
        word(policy, "migManager", "config", "name"),
        draft.namespace_of(operators.NVIDIA_GPU),
    )
    layouts = parsed(_config_map(draft, "mig-layouts", name, namespace), "config.yaml")
    if layout.startswith("all-"):
        return {"profile": layout} | strategy
    entries = blocks(layouts, "mig-configs", layout)
    parts = [
        given(
            cards=None if e.get("devices") == "all" else e.get("devices"), profiles=e["mig-devices"]
        )
        for e in entries
        # Each card that shares the layout repeats its entries.
        if "mig-devices" in e and e.get("device-filter") == entries[0].get("device-filter")
    ]
    return {"layout": parts} | strategy


def _time_slicing(draft: Draft, policy: Obj, config: str) -> Obj:
    if not (match := re.match(r"time-slicing-(\d+)(-shared)?", config)):
        return {}
    name = word(policy, "devicePlugin", "config", "name")
    _config_map(draft, "device-plugin-config", name, draft.namespace_of(operators.NVIDIA_GPU))
    return {"replicas": match[1], "rename": bool(match[2])}


def _nvidia(draft: Draft, name: str, expected: GroupExpectation, driver: Obj, pci_id: str) -> Obj:
    permit = _permit(draft, pci_id)
    if word(permit, "resourceName") in expected.resources:
        plugin = {"enabled": bool(permit.get("externalResourceProvider"))}
        passed = {"mode": Mode.PF_PASSTHROUGH, "devicePlugin": plugin}
        return {"gpu": passed | {"resourceName": permit["resourceName"]}}
    obj = _own(draft, kinds.NVIDIA_DRIVER, "nodeSelector", name, expected)
    fields = read_nvidia_driver(draft, name, obj) if obj else {"gpu": driver}
    policy, labels = block(draft.first(kinds.CLUSTER_POLICY), "spec"), expected.labels
    sharing = given(
        mig=_mig(draft, policy, labels.get(nvidia.MIG_CONFIG_LABEL, "")),
        timeSlicing=_time_slicing(draft, policy, labels.get(nvidia.PLUGIN_CONFIG_LABEL, "")),
    )
    return fields | {"gpu": fields.get("gpu", {}) | sharing}


def read_devices(draft: Draft, name: str, expected: GroupExpectation, driver: Obj) -> Obj:
    """`driver` is the ClusterPolicy's, which holds for a group with no NVIDIADriver."""
    fields: Obj = {}
    for devices, count in expected.devices.items():
        pci_ids = devices.split("|")
        vendor_id = pci_ids[0].partition(":")[0]
        if "gpu" in fields or vendor_id not in vendors.BY_PCI_ID:
            resource = word(_permit(draft, devices), "resourceName")
            fields.setdefault("hostDevices", {})[resource] = given(id=devices, count=count)
            continue
        card = card_fields(vendor_id, [i.partition(":")[2] for i in pci_ids]) | given(count=count)
        if vendor_id == amd.VENDOR_ID:
            fields |= _amd(draft, name, expected, card)
        else:
            fields |= _nvidia(draft, name, expected, driver, pci_ids[0])
            fields["gpu"] = card | fields["gpu"]
    return fields
