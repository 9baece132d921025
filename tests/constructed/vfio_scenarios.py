"""AMD's vfio ready label against the boot and the driver's load, and virt-handler's place."""

from tests.constructed import changes as c
from tests.constructed.clusters import BLACKLIST, IOMMU, VFIO_READY
from tests.constructed.parts import host_spec
from tests.constructed.table import On
from tests.constructed.world import LONG_AGO, minutes_ago

on, cards, sandbox = On("amd_vf"), On("amd_pf"), On("nvidia_sandbox")
VFIO_CONF = {"/etc/modprobe.d/vfio.conf": "options vfio-pci ids=1002:74b5\n"}
RESERVED = c.taint("example.com/reserved")


def labelled(at):
    write = {"time": at, "fieldsV1": {"f:metadata": {"f:labels": {f"f:{VFIO_READY}": {}}}}}
    return c.put("Node", "gpu-1", "metadata.managedFields", [write])


def loaded(at, ordered=LONG_AGO):
    writes = [{"time": ordered}, {"time": at, "subresource": "status"}]
    return c.put(
        "NodeModulesConfig", "gpu-1", "metadata", {"generation": 3, "managedFields": writes}
    )


RELOADED = loaded(minutes_ago(60), ordered=minutes_ago(61))
REBOOTED = (c.status("Node", "gpu-1", minutes_ago(62), Ready=True), loaded(minutes_ago(60)))

BINDING = [
    on.fault(
        "A cordon reloaded GIM, and the ready label stayed",
        "VfioLabelStale",
        RELOADED,
        labelled(minutes_ago(60)),
        says=f"{VFIO_READY}-",
    ),
    on.unknown("GIM was reloaded, and the dump does not date the label", "VfioUnproved", RELOADED),
    on.fine(
        "The label was removed after a reload, and is back", RELOADED, labelled(minutes_ago(9))
    ),
    on.fine(
        "GIM was reloaded on a host that binds the VFs by id",
        c.host_everywhere(host_spec(IOMMU, BLACKLIST | VFIO_CONF)),
        RELOADED,
        labelled(minutes_ago(60)),
    ),
    on.fault(
        "The operator rebooted with the node, and left the label",
        "VfioLabelStale",
        *REBOOTED,
        labelled(LONG_AGO),
    ),
    on.fine("The worker bound the VFs after a reboot", *REBOOTED, labelled(minutes_ago(60))),
    on.fine(
        "The kubelet was away, and nothing was reloaded",
        c.status("Node", "gpu-1", minutes_ago(5), Ready=True),
        loaded(LONG_AGO),
        labelled(LONG_AGO),
    ),
    cards.fault(
        "Whole cards were not bound again after a reboot",
        "VfioLabelStale",
        c.status("Node", "gpu-1", minutes_ago(1), Ready=True),
        c.kernel_modules(vfio_pci=False),
        labelled(LONG_AGO),
    ),
    sandbox.fault("A taint keeps virt-handler off the node", "VirtHandlerKeptOff", RESERVED),
    sandbox.fine(
        "virt-handler tolerates the taint",
        RESERVED,
        c.commit(
            "HyperConverged",
            "",
            "spec.workloads.nodePlacement.tolerations",
            [{"key": "example.com/reserved", "operator": "Exists"}],
        ),
    ),
]
