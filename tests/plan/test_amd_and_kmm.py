"""What the AMD GPU operator and KMM do with an edit, beyond a plain upgrade."""

import pytest

from gitops.kube import kinds
from tests.plan.cases import AMD, GONE, VF, cluster_of, lines, live, manifest, notes, paces, worker

GPUS = "gpu-0,gpu-1"
NFD_RESTARTS = "PodRestart"
NEW = AMD.group("gpu.driver.version", "6.4.3")
TAINT = "amd.com/gpu=true:NoSchedule"
TAINTED = AMD.group("tolerateTaints", [TAINT])
WITH_TAINT = {"taints": [{"key": "amd.com/gpu", "value": "true", "effect": "NoSchedule"}]}
SIGN = {"keySecret": {"name": "key"}, "certSecret": {"name": "cert"}}
OTHER = {"nodes": ["x"], "gpu": {"model": "MI300X", "driver": {"version": "30.20.1"}}}
TWO = AMD.set("nodeGroups.other", OTHER)


def config(path, value, example=AMD):
    return example.patch("DeviceConfig", f"spec.{path}", value)


ROWS = {
    "a policy with no enable upgrades": (
        config("driver.upgradePolicy.enable", GONE),
        config("driver.upgradePolicy.enable", GONE, NEW),
        [f"Reboot {GPUS} x1"],
    ),
    "parameters go with a new version": (
        AMD,
        NEW.group("gpu.driver.parameters", ["a=1"]),
        [f"Reboot {GPUS} x1"],
    ),
    "another image": (AMD, config("driver.image", "r.example.com/a"), [f"DriverReload {GPUS} x2"]),
    "a pull secret": (AMD, config("driver.imageRegistrySecret.name", "a"), []),
    "signing": (AMD, config("driver.imageSign", SIGN), []),
    "a toleration": (AMD, config("driver.tolerations", [{"operator": "Exists"}]), []),
    "a toleration dropped": (
        TAINTED,
        AMD,
        [f"DriverReload? {GPUS} x2", NFD_RESTARTS, *[f"PodRestart {GPUS} x1"] * 2],
    ),
    "the cordon's dropped": (AMD, config("driver.tolerations", GONE), []),
    "a taint may keep the reboot pod off": (
        TAINTED,
        TAINTED.group("gpu.driver.version", "6.4.3"),
        [f"Reboot? {GPUS} x1"],
    ),
    "a group on another version lifts the limit": (
        TWO,
        TWO.group("gpu.driver.version", "6.4.3"),
        [f"Reboot {GPUS} x2"],
    ),
    "the Module outlives driver.enable": (
        AMD,
        config("driver.enable", False),
        [f"PodRestart {GPUS} x1"],
    ),
    "an exporter that starts": (AMD.group("gpu.metrics", False), AMD, []),
}


@pytest.mark.parametrize(("before", "after", "expected"), ROWS.values(), ids=ROWS)
def test_disruptions(before, after, expected):
    assert paces(before.to(after)) == expected


PF = cluster_of(
    nodeGroups={
        "g": {
            "nodes": ["a"],
            "cpu": "amd",
            "gpu": {"model": "MI210", "mode": "pf-passthrough", "devicePlugin": {"enabled": False}},
        }
    }
)
HELD = NEW.group("gpu.driver.rollout", "manual")
MORE_VFS = VF.group("gpu.driver.parameters", ["a=1"])
NOTES = {
    "AbsentFirst": (AMD, AMD.group("gpu.driver", {"source": "inbox"}), "keeping amdgpu loaded"),
    "NoDrain": (AMD, NEW, "only GPU pods"),
    "NoDrain, VMs": (VF, VF.group("gpu.driver.version", "8.2.0.K"), "evicts no VM"),
    "NotAutomatic": (AMD, config("driver.imageSign", SIGN), "only a missing image"),
    "ManualStep, held": (AMD, config("driver.tolerations", GONE, HELD), "has no driver"),
    "ManualStep, one node": (VF, VF.group("gpu.driver.version", "8.2.0.K"), "the only node"),
    "ManualStep, VFs": (VF, MORE_VFS, "vfio.ready"),
    "ManualStep, finalizer": (PF, PF.group("state", "absent"), "before the nodes reboot"),
}


@pytest.mark.parametrize(("name", "row"), NOTES.items(), ids=NOTES)
def test_notes(name, row):
    before, after, words = row
    assert words in notes(before.to(after))[name.partition(",")[0]]


def test_what_the_manifests_have_cured_needs_no_step():
    assert "ManualStep" not in notes(AMD.to(HELD))
    assert "ManualStep" not in notes(VF.set("defaults", 2).to(MORE_VFS.set("defaults", 2)))


def test_a_cluster_tells_which_nodes_have_the_taint():
    cluster = live(worker("gpu-0", spec=WITH_TAINT), worker("gpu-1"), worker("cpu-0"))
    found = TAINTED.to(TAINTED.group("gpu.driver.version", "6.4.3"), cluster)
    assert lines(found) == ["Reboot gpu-1", "DriverReload gpu-0"]
    assert notes(found)["ManualStep"].startswith("gpu-0: the operator's reboot pod")
    assert lines(TAINTED.to(AMD, cluster))[0] == "DriverReload gpu-0"


def module(*mappings, spec=(), **container):
    loader = {"modprobe": {"moduleName": "m"}, "kernelMappings": list(mappings)} | container
    body = {"selector": {"kubernetes.io/hostname": "a"}, "moduleLoader": {"container": loader}}
    return cluster_of().add(manifest(kinds.MODULE, "m", "kmm", spec=body | dict(spec)))


ANY = {"regexp": "^.+$", "containerImage": "m:1"}
K1, K2 = ({"literal": kernel, "containerImage": f"m:{kernel}"} for kernel in ("k1", "k2"))
PLUGIN = {"devicePlugin": {"container": {"image": "p:1"}}}
TOLERATES = {"tolerations": [{"key": "a", "operator": "Exists"}]}
MODULES = {
    "an image": (module(ANY), module(ANY | {"containerImage": "m:2"}), ["DriverReload a"]),
    "a mapping for the next kernel": (module(K1), module(K2, K1), []),
    "one of two kernels": (module(K1, K2), module(K1), ["DriverReload? a"]),
    "a kernel taken from a pattern": (module(ANY), module(K1, ANY), ["DriverReload? a"]),
    "the same image, stated once": (
        module(ANY),
        module({"regexp": "^.+$"}, containerImage="m:1"),
        [],
    ),
    "how it is built": (module(ANY), module(ANY | {"build": {"secrets": [{"name": "a"}]}}), []),
    "an in-tree module": (
        module(ANY),
        module(ANY, inTreeModulesToRemove=["x"]),
        ["DriverReload a"],
    ),
    "parameters reordered": (
        module(ANY, modprobe={"moduleName": "m", "parameters": ["a=1", "b=2"]}),
        module(ANY, modprobe={"moduleName": "m", "parameters": ["b=2", "a=1"]}),
        ["DriverReload a"],
    ),
    "a pull secret": (module(ANY), module(ANY, spec={"imageRepoSecret": {"name": "a"}}), []),
    "a toleration": (module(ANY), module(ANY, spec=TOLERATES), []),
    "and its plugin": (
        module(ANY, spec=PLUGIN),
        module(ANY, spec=PLUGIN | TOLERATES),
        ["PodRestart a"],
    ),
    "a toleration dropped": (module(ANY, spec=TOLERATES), module(ANY), ["DriverReload? a"]),
}


@pytest.mark.parametrize(("before", "after", "expected"), MODULES.values(), ids=MODULES)
def test_modules(before, after, expected):
    assert lines(before.to(after)) == expected


@pytest.mark.parametrize(("kernel", "expected"), [("k1", []), ("k2", ["DriverReload a"])])
def test_a_cluster_tells_which_mapping_counts(kernel, expected):
    cluster = live(worker("a", status={"nodeInfo": {"kernelVersion": kernel}}))
    assert lines(module(K1, K2).to(module(K1), cluster)) == expected


@pytest.mark.parametrize("is_read", [True, False])
def test_a_config_that_selects_by_the_labellers_label_reaches_its_nodes(is_read):
    selector = {"amd.com/gpu.device-id": "740f"}
    cluster = live(*(worker(name, selector) for name in GPUS.split(","))) if is_read else None
    old, new = (config("selector", selector, example) for example in (AMD, NEW))
    (reboot,) = old.to(new, cluster).disruptions
    assert reboot.action == "Reboot"
    assert reboot.nodes == GPUS.split(",") if is_read else reboot.nodes or reboot.other_nodes
