"""What an upgrade of the tool disrupts, which is nothing, and what a move to edition 2 does."""

import pytest

from gitops.catalog import nvidia
from gitops.plan import plan
from tests.plan.cases import AMD, KMOD, MIXED, RDMA, T4, VF, lines

OWNED = MIXED.set("operators.nvidiaGpu.channel", "v26.7")
TAINTED_VMS = T4.group("tolerateTaints", ["dedicated=vm:NoSchedule"])


def without_fixes(objects):
    """Takes out what edition 1 has gained since its first release."""
    for spec in (obj.get("spec", {}) for obj in objects):
        spec.pop("default", None)
        for rule in spec.get("rules", ()):
            rule.get("labels", {}).pop(nvidia.DRIVER_OWNER_LABEL, None)
        for holder in (spec, spec.get("driver", {})):
            if stated := holder.get("tolerations"):
                holder["tolerations"] = [t for t in stated if "kubernetes.io" not in t["key"]]
    return objects


@pytest.mark.parametrize("example", [AMD, VF, KMOD, OWNED], ids=lambda e: e.name)
def test_the_fixes_of_edition_1_disrupt_nothing(example):
    found = plan(without_fixes(example.objects), example.objects)
    assert found.changes
    assert (found.disruptions, found.notes) == ([], [])


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        (MIXED, []),
        (VF, ["Reboot sno-0"]),
        (RDMA.group("gpu.driver.parameters", ["A=1"]), ["DriverReload gpu-0"]),
        (TAINTED_VMS.set("operators.virtualization.install", True), ["PodRestart"]),
    ],
)
def test_the_move_to_edition_2(example, expected):
    assert lines(example.to(example.set("defaults", 2))) == expected


def test_a_channel_that_the_catalog_lacks_is_no_release_to_go_back_from():
    before = RDMA.set("openshift.version", "4.14").set("operators", {})
    found = before.to(before.set("defaults", 2))
    assert found.disruptions
    assert not [d for d in found.disruptions if "downgrade" in (d.waits_for or "")]
