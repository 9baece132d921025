"""What holds for every valid spec."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from pydantic import ValidationError

from gitops.catalog import cards
from gitops.catalog.marks import GROUP_LABEL
from gitops.kube import kinds
from gitops.kube.objects import kind_of
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.writer import write_yaml
from gitops.lint import cross_check
from gitops.lint.schemas import Schemas
from gitops.render import render
from gitops.render.files import files_of
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec.labels import labelling
from gitops.spec.loading.loader import dump_spec, parse_spec
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.values import Model
from gitops.stack.desired import Desired
from tests.support import upstream
from tests.support.rendering import spec_text
from tests.support.specs import spec_values, specs


@pytest.fixture(scope="module")
def schemas():
    ours = re.compile(
        "amd|nvidia|mellanox|sriovnetwork|kmm|nfd.openshift|hco|machineconf|coreos|security|imagereg"
    )
    paths = [path for path in upstream.crds().glob("*.yaml") if ours.search(path.name)]
    return Schemas(read_value(path.read_text()) for path in paths)


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return value


def rendered(values):
    return render(Cluster.model_validate(values))


@given(spec_values())
def test_the_bytes_depend_on_neither_order_nor_spelling(values):
    files = files_of(rendered(values))
    assert files_of(rendered(reversed_keys(values))) == files
    written_out = write_yaml(dump_spec(Cluster.model_validate(values)))
    assert files_of(render(parse_spec(written_out).spec)) == files


@given(specs())
def test_every_object_fits_its_real_crd(schemas, spec):
    for obj in render(spec).objects:
        if "." in kind_of(obj).group.removesuffix(".authorization.k8s.io"):
            assert schemas.knows(kind_of(obj))
            assert schemas.validate(obj) == []


@given(specs())
def test_a_card_has_one_id_and_one_resource_name_in_all_objects(spec):
    out = render(spec)
    objects = {key: manifest.obj for key, manifest in out.manifests.items()}
    expected = Desired(out.objects).expectations.node_groups
    for name, group in spec.present_groups.items():
        if group.gpu is None:
            continue
        card, mode = cards.BY_NAME[group.gpu.model], group.gpu.mode
        seen = [card.vf_id] if group.gpu.guest else card.ids
        assert "|".join(f"{card.vendor_id}:{id_}" for id_ in seen) in expected[name].devices
        passed = {"container": (), "vf-passthrough": [card.vf_id], "pf-passthrough": card.ids}[mode]
        for id_ in passed:
            hco = objects["HyperConverged/kubevirt-hyperconverged"]["spec"]["permittedHostDevices"]
            wanted = f"{card.vendor_id}:{id_}".upper()
            (entry,) = (e for e in hco["pciHostDevices"] if e["pciDeviceSelector"] == wanted)
            assert entry["resourceName"] in expected[name].resources
            assert entry["externalResourceProvider"] is group.gpu.device_plugin.enabled
        if card.vendor == "amd":
            driver = objects[f"DeviceConfig/{name}"]["spec"]["driver"]
            assert driver.get("vfioConfig", {}).get("deviceIDs", []) == list(passed)
            rules = objects["NodeFeatureRule/gpu-gitops-hardware"]["spec"]["rules"]
            label = "amd-vgpu" if group.gpu.guest else "amd-gpu"
            (rule,) = (rule for rule in rules if rule["name"] == label)
            assert set(seen) <= set(rule["matchFeatures"][0]["matchExpressions"]["device"]["value"])


@given(specs())
def test_a_groups_nodes_match_its_own_driver_and_no_other(spec):
    out = render(spec)
    expected = Desired(out.objects).expectations.node_groups
    for kind, field in (("DeviceConfig", "selector"), ("NVIDIADriver", "nodeSelector")):
        selectors = {
            o["metadata"]["name"]: o["spec"][field] for o in out.objects if o["kind"] == kind
        }
        for name in selectors:
            labels = expected[name].labels | (expected[name].selector or {})
            assert [n for n, wanted in selectors.items() if wanted.items() <= labels.items()] == [
                name
            ]


@given(spec_values())
def test_dropping_a_group_changes_no_others_names_hosts_or_selectors(values):
    values["networks"] = {}
    before = rendered(values)
    values["nodeGroups"].popitem()
    after = rendered(values)
    for key in before.manifests.keys() & after.manifests.keys():
        old, new = before.manifests[key].obj, after.manifests[key].obj
        assert new["metadata"]["name"] == old["metadata"]["name"]
        if key.startswith(("MachineConfig", "DeviceConfig", "Module", "SriovNetworkNodePolicy")):
            assert new == old
        elif key.startswith("NVIDIADriver"):
            assert new["spec"]["nodeSelector"] == old["spec"]["nodeSelector"]
    # A driver that loses this label is unloaded.
    for name in values["nodeGroups"]:
        old, new = (labelling(out.spec, name).by_rule.get(GROUP_LABEL) for out in (before, after))
        assert new == old


@given(specs())
def test_a_shared_blank_block_stays_what_validation_makes_of_nothing(spec):
    cross_check(render(spec).objects)
    for model in with_subclasses(Model):
        if not any(field.is_required() for field in model.model_fields.values()):
            with suppress(ValidationError):
                assert model.blank() == model()
                assert not model.blank().model_fields_set


def with_subclasses(model):
    return [model, *(each for child in model.__subclasses__() for each in with_subclasses(child))]


@pytest.mark.parametrize("values", [[1, True, 1.0, "1"], [{"a": 1, "b": 2}, {"b": 2, "a": 1}]])
def test_objects_that_are_equal_only_to_python_keep_their_own_text(values):
    for value in values:
        out = Rendering(parse_spec(spec_text()).spec, [])
        out.add(kinds.CONFIG_MAP, "a", Wave.CONSUMERS, "", {"data": value})
        (manifest,) = out.manifests.values()
        assert files_of(out)[manifest.path].endswith(write_yaml(manifest.obj))
