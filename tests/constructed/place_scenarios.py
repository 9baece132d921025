"""Hosted control planes."""

from tests.constructed import changes as c
from tests.constructed.hosted_clusters import MARK, MARK_FILE, show_mark
from tests.constructed.parts import host_spec
from tests.constructed.table import On
from tests.constructed.world import JUST_NOW

hosted = On("hosted_amd")
JUST_SYNCED = c.expecting(appliedAt=JUST_NOW)


def _shows(value):
    return lambda world: show_mark(world, value)


def _settings(**pools):
    return lambda world: world.expect.update(nodePools=pools)


HOSTED = [
    hosted.fault(
        "The NodePool was never given the host settings",
        "NodePoolBehind",
        _shows(None),
        says="nodepools/gpu.yaml",
    ),
    hosted.fault("The node has older host settings", "NodePoolBehind", _shows("h0"), says="=h0"),
    hosted.wait(
        "Git's host settings have just changed", "NodePoolBehind", _shows("h0"), JUST_SYNCED
    ),
    hosted.wait(
        "The NodePool drains a node with older settings",
        "NodePoolBehind",
        *(_shows("h0"), JUST_SYNCED, c.cordon()),
    ),
    hosted.fault("A node with the right settings is cordoned", "Cordoned", JUST_SYNCED, c.cordon()),
    hosted.wait(
        "A NodePool updates the node in place",
        "ConfigUpdating",
        *(c.annotate(currentConfig="a", desiredConfig="b"), JUST_SYNCED),
        says="describe node",
    ),
    hosted.fault(
        "The label has the right mark, and the disk has not",
        "NodePoolBehind",
        *(_shows("h0"), c.label(MARK, "h1")),
    ),
    hosted.unknown(
        "The mark outlasts the NFD worker that read it", "NodePoolUnproved", c.unready("nfd-worker")
    ),
    hosted.fault(
        "A hosted node found memory for fewer huge pages",
        "HugePagesWrong",
        c.advertise("hugepages-1Gi", "63Gi"),
    ),
    hosted.fault(
        "The NodePool's settings do not suit the mode",
        "HostSettingWrong",
        _settings(gpu={"machineConfigs": {"99": host_spec((), MARK_FILE)}}),
        c.kernel_modules(amdkcl=False),
        says="amdgpu is not blacklisted",
    ),
    hosted.fine(
        "The NodePool keeps settings that Git has dropped",
        _settings(),
        warning="NodePoolExtraSettings",
    ),
]
