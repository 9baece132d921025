"""Runs inside `test_new_vendor.py`, on a copy of the package that has Acme and Bolt."""

import pytest
import yaml

import gitops
from gitops.lint import cross_check
from gitops.stack.desired import Desired
from tests.constructed import parts
from tests.constructed.world import clone, node_of
from tests.onboard.importing import Imported, import_text
from tests.onboard.test_init import NFD, features, init_from, worker
from tests.plan.cases import cluster_of, find, lines

NODES = list(parts.NODES)
MODELS = {"acme": "Anvil", "bolt": "Spark"}
KINDS = {"acme": "Module", "bolt": "BoltConfig"}
IDS = {"acme": "1ace:0001", "bolt": "1b01:0001"}
pytestmark = pytest.mark.parametrize("vendor", MODELS)


def example(vendor):
    return cluster_of(
        nodeGroups={"gpu": {"nodes": NODES, "gpu": {"model": MODELS[vendor], "count": 2}}}
    )


def test_rendered(vendor):
    objects = example(vendor).objects
    assert find(objects, KINDS[vendor])["spec"]["selector"] == {"gpu-gitops/group": "gpu"}
    assert f"{vendor}.example.com/gpu: 2" in str(find(objects, "ConfigMap")["data"])
    installed = {obj["spec"]["name"] for obj in objects if obj["kind"] == "Subscription"}
    assert installed == {"nfd", "bolt-operator" if vendor == "bolt" else "kernel-module-management"}
    assert not {"amd", "nvidia"} & set(
        str(objects).lower().replace(".", " ").replace("'", " ").split()
    )


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("gpu.partition", "cpx-nps4", "has no effect"),
        ("gpu.mode", "pf-passthrough", "use container"),
    ],
)
def test_what_it_does_not_read_is_refused(vendor, field, value, cause):
    with pytest.raises(gitops.BadInputError, match=cause):
        _ = example(vendor).group(field, value).objects


def test_linted(vendor):
    objects = example(vendor).objects
    assert cross_check(objects) == []
    twin = clone(find(objects, KINDS[vendor]))
    twin["metadata"]["name"] = "twin"
    rule = "overlapping-selectors" if vendor == "bolt" else "second-loader"
    assert [finding.rule for finding in cross_check([*objects, twin])] == [rule]


def test_planned(vendor):
    before = example(vendor)
    assert lines(before.to(before.group("gpu.driver.version", "2.0"))) == [
        "DriverReload gpu-0,gpu-1"
    ]
    gone = ["DriverReload gpu-1", f"ResourceRemoved {vendor}.example.com/gpu"]
    assert lines(before.to(before.group("nodes", NODES[:1]))) == gone


def working(vendor):
    objects, world = example(vendor).objects, parts.openshift()
    rendered = find(objects, KINDS[vendor])
    world.expect = Desired(objects).expectations.model_dump(mode="json")
    parts.discover(world, rendered["spec"]["selector"], [IDS[vendor]] * 2, [vendor])
    live, home = world.sync(rendered), rendered["metadata"]["namespace"]
    image = f"registry.example.com/{vendor}/driver:1.0"
    if vendor == "bolt":
        parts.add_operand(world, "gpu-driver", home, live, {"driver": image})
    else:
        parts.load_module(world, live, image, {"moduleName": vendor})
    parts.add_operand(world, "gpu-plugin", home, live)
    parts.expect(world, {f"{vendor}.example.com/gpu": 2})
    return world


def first_broken(world):
    link = node_of(world.verdict()).first_broken
    return link and f"{link.check} {link.reason}"


def test_judged(vendor):
    world = working(vendor)
    assert world.verdict().is_fine, world.verdict()

    world.advertise(f"{vendor}.example.com/gpu", 1, capacity=2)
    assert first_broken(world) == "Resource CountMismatch"
    world.delete("Pod", "gpu-plugin-gpu-1")
    assert first_broken(world) == "Plugin PodMissing"
    world.label("gpu-gitops/group", None)
    assert first_broken(world) == "Hardware LabelMissing"
    assert node_of(world.verdict(), "gpu-0").state == "Ready"


def test_an_old_driver_is_not_ready(vendor):
    world = working(vendor)
    upgraded = find(example(vendor).group("gpu.driver.version", "2.0").objects, KINDS[vendor])
    world.commit(KINDS[vendor], "gpu", "spec", upgraded["spec"])
    assert node_of(world.verdict()).state == "NotReady"


def test_init_knows_its_cards_by_their_pci_ids(vendor, tmp_path):
    label = f"{NFD}pci-1200_{IDS[vendor].replace(':', '_')}.present"
    seen = features("a", *[f"1200:{IDS[vendor]}"] * 2)
    spec, _ = init_from(tmp_path, worker("a"), seen, worker("b", {label: "true"}))
    gpus = {group["nodes"][0]: group["gpu"] for group in spec["nodeGroups"].values()}
    assert gpus == {"a": {"model": MODELS[vendor], "count": 2}, "b": {"model": MODELS[vendor]}}


def test_what_was_rendered_is_imported_as_its_group(vendor, tmp_path):
    objects = example(vendor).objects
    (source := tmp_path / "rendered.yaml").write_text(yaml.safe_dump_all(objects))
    options = f"--name {Desired(objects).name} --openshift 4.20"
    imported = Imported(tmp_path / "new", source, objects, options)
    assert imported.files("patches") == imported.files("resources") == {}
    assert imported.spec["nodeGroups"] == {
        "gpu": {"nodes": NODES, "gpu": {"model": MODELS[vendor], "count": 2}}
    }


def test_hand_written_objects_are_imported_unchanged(vendor, tmp_path):
    wanted = (KINDS[vendor], "Subscription")
    objects = [clone(obj) for obj in example(vendor).objects if obj["kind"] in wanted]
    for obj in objects:
        del obj["metadata"]["labels"], obj["metadata"]["annotations"]
    imported = import_text(tmp_path, yaml.safe_dump_all(objects))
    assert "The plan is empty" in imported.outcome.stdout
