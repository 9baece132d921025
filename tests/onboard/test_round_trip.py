"""Importing what `render` wrote gives a spec that renders it again, with no patches."""

import pytest
import yaml
from hypothesis import given

from gitops.kube.objects import digest
from gitops.onboard.importer import best_matches
from gitops.onboard.repository import spec_head
from gitops.render import render
from gitops.spec.models.cluster import Cluster
from tests.lab import syncer
from tests.lab.sites import SITES
from tests.lab.tools import CHECKOUT
from tests.onboard.importing import Imported
from tests.support.rendering import Rendered, groups
from tests.support.specs import spec_values


@given(spec_values())
def test_any_spec(values):
    # An absent group may render too little to tell what it was.
    for group in values["nodeGroups"].values():
        group.pop("state", None)
    spec = Cluster.model_validate(values)
    objects = render(spec).objects
    best = best_matches(spec_head(spec.name, spec.openshift.version), objects)[0]
    assert digest(render(Cluster.model_validate(best.spec)).objects) == digest(objects)
    assert not any(change.keys() - {"name"} for change in best.spec.get("objects", {}).values())


@pytest.mark.parametrize("example", sorted(SITES))
def test_the_examples(tmp_path, example):
    overlay = CHECKOUT / "overlays" / example
    original = yaml.safe_load((overlay / "cluster.yaml").read_text())
    options = f"--name {example} --openshift {original['openshift']['version']}"
    imported = Imported(tmp_path, overlay, syncer.build(overlay), options)
    assert imported.files("patches") == imported.files("resources") == {}
    assert imported.spec["nodeGroups"].keys() == original["nodeGroups"].keys()


def import_rendered(tmp_path, body):
    objects = Rendered(body).compiled.rendering.objects
    (source := tmp_path / "rendered.yaml").write_text(yaml.safe_dump_all(objects))
    return Imported(tmp_path / "new", source, objects, "--name sample --openshift 4.20")


@pytest.mark.parametrize(
    "body",
    [
        "operators: {nvidiaGpu: {install: false, namespace: gpus, driver: {version: 570.172.08}}}",
        groups(a="gpu: {model: MI210}")
        + "objects: {DeviceConfig/a: {name: b}, MachineConfigPool/a: {name: c}, "
        "Role/gpu-gitops-amd-node-labeller: {omit: true}}",
        groups(a="gpu: {model: MI210}") + "disconnected: {mirror: mirror.example.com/gpu, "
        "catalogs: {redhat-operators: a, certified-operators: b}}",
        groups(a="gpu: {vendor: nvidia, deviceIds: [2fff]}")
        + "maintenance: {a-0: {reason: fan, until: 2030-01-01}}\ndeadlines: {build: 2h}\n"
        + "healthConditions: {fail: [FanFailed], ignore: [example.com/Noisy]}",
        groups(
            a="state: absent, gpu: {model: MI210}",
            b="state: absent, gpu: {model: L4}",
            c="state: absent, selector: {c: x}, gpu: {model: T4}",
            d="gpu: {model: MI300X}",
        ),
    ],
    ids=["no group", "renames", "disconnected", "unknown card", "absent groups"],
)
def test_the_rest_of_a_spec(tmp_path, body):
    imported = import_rendered(tmp_path, body)
    assert imported.files("patches") == imported.files("resources") == {}


def test_an_absent_group_that_left_no_trace_stays_absent(tmp_path):
    imported = import_rendered(
        tmp_path, groups(a="state: absent, gpu: {model: A30, mig: balanced}")
    )
    assert imported.expectations["nodeGroups"]["a"]["state"] == "absent"
