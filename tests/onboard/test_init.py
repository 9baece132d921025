"""`init` gives a repository that works, and names only the hardware that a cluster shows."""

import json
import re
import subprocess
from collections import Counter

import jsonschema_rs
import pytest
import yaml

from gitops.catalog.cards import BY_NAME
from gitops.catalog.editions import NEWEST_EDITION
from tests.end_to_end.overlay import on
from tests.lab.hardware import MELLANOX
from tests.lab.sites import SITES
from tests.support.cli import run
from tests.support.objects import listing, make, node, write_tree

NFD = "feature.node.kubernetes.io/"


def init(root, *arguments):
    """The spec's values and its text. Fails unless the repository renders and passes lint."""
    outcome = run("init --name site", *arguments, cwd=root)
    assert outcome.code == 0, outcome.stderr
    assert run("render --check", cwd=root).code == run("lint overlays", cwd=root).code == 0
    text = (root / "overlays/site/cluster.yaml").read_text()
    return yaml.safe_load(text), text


def init_from(tmp_path, *objects):
    write_tree(tmp_path, {"dump.yaml": listing(*objects)})
    return init(tmp_path, "--dump", "dump.yaml")


def worker(name, labels=None, **fields):
    return node(
        name, metadata={"labels": {"node-role.kubernetes.io/worker": ""} | (labels or {})}, **fields
    )


def features(name, *devices, cpu="AMD"):
    """Each device is `class:vendor:device`."""
    elements = [
        {"attributes": dict(zip(("class", "vendor", "device"), device.split(":"), strict=True))}
        for device in devices
    ]
    found = {
        "attributes": {"cpu.model": {"elements": {"vendor_id": cpu}}},
        "instances": {"pci.device": {"elements": elements}},
    }
    return make("nfd.k8s-sigs.io/v1alpha1", "NodeFeature", name, "nfd", spec={"features": found})


def test_an_empty_folder(tmp_path):
    assert run("init", cwd=tmp_path).code == 0
    assert run("render --check", cwd=tmp_path).code == run("lint overlays", cwd=tmp_path).code == 0
    path = tmp_path / "overlays/my-cluster/cluster.yaml"
    spec, schema = yaml.safe_load(path.read_text()), re.search(r"\$schema=(.+)", path.read_text())
    jsonschema_rs.validate(json.loads((path.parent / schema[1]).read_text()), spec)
    assert spec["defaults"] == NEWEST_EDITION
    assert (tmp_path / ".github/workflows/gpu-gitops.yml").is_file()


def test_the_outline_renders_once_it_is_uncommented(tmp_path):
    head, marker, outline = init(tmp_path)[1].partition("# nodeGroups:")
    uncommented = re.sub(r"(?m)^# ", "", marker + outline)
    (tmp_path / "overlays/site/cluster.yaml").write_text(head + uncommented)
    assert run("render", cwd=tmp_path).code == 0
    assert list(tmp_path.glob("generated/site/drivers/clusterpolicy-*"))


def test_the_forge_follows_the_remote(tmp_path):
    for arguments in ("init -q", "remote add origin git@gitlab.example.com:gpu/fleet.git"):
        subprocess.run(["git", *arguments.split()], cwd=tmp_path, check=True)
    init(tmp_path)
    assert (tmp_path / ".gitlab-ci.yml").is_file()
    assert not (tmp_path / ".github").exists()


def test_nothing_is_overwritten(tmp_path):
    write_tree(tmp_path, {".gitlab-ci.yml": "mine"})
    _, text = init(tmp_path)
    again = run("init --name site --openshift 4.18", cwd=tmp_path)
    assert (again.code, (tmp_path / ".gitlab-ci.yml").read_text()) == (2, "mine")
    assert (tmp_path / "overlays/site/cluster.yaml").read_text() == text


@pytest.mark.lab
@pytest.mark.parametrize(
    "example",
    [
        # No other quick test converges these, and each costs as much as all the rest.
        pytest.param(
            name, marks=[on(name), *[pytest.mark.extended] * (name in ("mixed", "training"))]
        )
        for name in SITES
        if name != "reconciled"
    ],
)
def test_the_hardware_of_each_lab(tmp_path, converged, example):
    spec, _ = init(tmp_path, "--kubeconfig", converged(example).kubeconfig)
    site = SITES[example]
    groups = {name: g for g in spec.get("nodeGroups", {}).values() for name in g["nodes"]}
    assert site.version.startswith(spec["openshift"]["version"] + ".")
    assert (spec["openshift"].get("topology") == "single-node") == (len(site.machines) == 1)
    for machine in site.machines:
        cards = Counter(device.id for device in machine.devices if device.vendor != MELLANOX)
        assert (machine.name in groups) == bool(cards)
        for device_id, count in cards.items():
            group = groups[machine.name]
            assert device_id in BY_NAME[group["gpu"]["model"]].ids
            assert group["gpu"]["count"] == count
            assert group.get("cpu", machine.cpu) == machine.cpu
            assert len(group.get("tolerateTaints", ())) == len(machine.taints)


def test_like_nodes_become_one_group(tmp_path):
    taints = [
        {"key": "gpu", "value": "only", "effect": "NoSchedule"},
        {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
    ]
    l40s, switch, nic = "0302:10de:26b9", "0680:10de:22a3", "0200:15b3:1021"
    spec, text = init_from(
        tmp_path,
        *(worker("a", spec={"taints": taints}), worker("b", spec={"taints": taints[:1]})),
        *(worker("c"), worker("cpu-only")),
        *(features(name, l40s, l40s, switch, nic) for name in "ab"),
        features("c", "1200:1002:7fff", cpu="Intel"),
    )
    assert spec["nodeGroups"] == {
        "l40s": {
            "nodes": ["a", "b"],
            "cpu": "amd",
            "tolerateTaints": ["gpu=only:NoSchedule"],
            "gpu": {"model": "L40S", "count": 2},
        },
        "gpu": {
            "nodes": ["c"],
            "cpu": "intel",
            "gpu": {"vendor": "amd", "deviceIds": ["7fff"], "count": 1},
        },
    }
    assert "TODO: Mellanox NICs: 1 of 15b3:1021" in text


def test_what_labels_do_not_tell_is_marked(tmp_path):
    present = {f"{NFD}pci-10de.present": "true"}
    named = present | {
        "nvidia.com/gpu.product": "NVIDIA-A100-80GB-PCIe",
        "nvidia.com/gpu.count": "4",
    }
    spec, text = init_from(
        tmp_path,
        worker("named", named),
        worker("uncounted", {f"{NFD}pci-1002_740f.present": "true"}),
        worker("unnamed", present),
    )
    assert {name: group.get("gpu") for name, group in spec["nodeGroups"].items()} == {
        "a100-pcie-80gb": {"model": "A100-PCIe-80GB", "count": 4},
        "mi210": {"model": "MI210"},
        "gpu": None,
    }
    for unknown in ("The card is", "The number of cards", "The CPU's vendor", "Give the cluster's"):
        assert f"TODO: {unknown}" in text


def test_an_installed_operator_is_not_installed_again(tmp_path):
    subscription = make(
        *("operators.coreos.com/v1alpha1", "Subscription", "gpu", "gpus"),
        spec={"name": "gpu-operator-certified", "channel": "stable"},
        status={"installedCSV": "gpu-operator-certified.v25.10.1"},
    )
    spec, _ = init_from(tmp_path, worker("a"), features("a", "0302:10de:1eb8"), subscription)
    expected = {"install": False, "channel": "stable", "namespace": "gpus", "release": "25.10"}
    assert spec["operators"] == {"nvidiaGpu": expected}


def test_a_dump_without_nodes_is_refused(tmp_path):
    write_tree(tmp_path, {"dump.yaml": listing(features("a"))})
    outcome = run("init --dump dump.yaml", cwd=tmp_path)
    assert (outcome.code, "nodes could not be read" in outcome.stderr) == (2, True)
    assert not (tmp_path / "overlays").exists()
