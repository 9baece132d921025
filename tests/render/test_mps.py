import pytest
import yaml

from tests.support.rendering import Rendered, groups, refusals

L4 = "gpu: {model: L4, count: 2, mps: 4}"
OWN = "{version: v1, sharing: {mps: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}}"


def operator(settings):
    return f"operators: {{nvidiaGpu: {{{settings}}}}}\n"


def data_of(body):
    objects = Rendered(body).compiled.rendering.objects
    maps = (obj for obj in objects if obj["kind"] == "ConfigMap")
    return {key: yaml.safe_load(text) for obj in maps for key, text in obj["data"].items()}


def test_each_way_to_share_has_a_key_and_a_count():
    renamed, sliced = (
        L4.replace("4}", "{replicas: 3, rename: true}}"),
        L4.replace("mps", "timeSlicing"),
    )
    data = data_of(groups(a=L4, b=renamed, c=sliced))
    expected = data.pop("expectations.yaml")["nodeGroups"]
    assert {key: list(config["sharing"]) for key, config in data.items()} == {
        "mps-4": ["mps"],
        "mps-3-shared": ["mps"],
        "time-slicing-4": ["timeSlicing"],
    }
    assert expected["a"]["resources"] == expected["c"]["resources"] == {"nvidia.com/gpu": 8}
    assert expected["b"]["resources"] == {"nvidia.com/gpu.shared": 6}
    assert expected["a"]["labels"]["nvidia.com/device-plugin.config"] == "mps-4"


@pytest.mark.parametrize("group", [L4, "gpu: {model: L4, count: 2}"])
def test_a_sites_own_default_is_used_and_counted(group):
    own = operator(f"pluginConfig: c, pluginDefault: any, configMaps: {{c: {{any: '{OWN}'}}}}")
    data = data_of(own + groups(a=group))
    assert data.pop("expectations.yaml")["nodeGroups"]["a"]["resources"] == {"nvidia.com/gpu": 8}
    assert list(data) == ["any"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (groups(a="gpu: {model: L4, mps: 4, allocation: dra}"), "mps: needs the device plugin"),
        (groups(a="gpu: {model: MI210, mps: 4}"), "no effect on an AMD card"),
        (groups(a="cpu: amd, gpu: {model: L4, mps: 4, mode: pf-passthrough}"), "goes to VMs"),
        (groups(a="gpu: {model: L4, mps: 4, timeSlicing: 2}"), "keep one of the two"),
        (groups(a="gpu: {model: A30, mps: 4, mig: 1g.6gb}"), "only whole cards"),
        (groups(a=L4, b="gpu: {model: A30, mig: balanced}"), "which group b sets"),
        (operator("migStrategy: mixed") + groups(a=L4), "which migStrategy sets"),
        (operator("operands: {gfd: {enabled: false}}") + groups(a=L4), "turn operands.gfd on"),
        (operator("pluginConfig: theirs") + groups(a=L4), "mps: cannot be added"),
        (groups(a="gpu: {model: V100-PCIe-16GB, mps: 17}"), "at most 16"),
        (groups(a="gpu: {model: L4, mps: 49}"), "48"),
        (groups(a="gpu: {model: L4, mps: 1}"), "2"),
    ],
)
def test_where_it_cannot_work(body, says):
    (refusal,) = refusals(body, "{version: 4.21}")
    assert says in refusal
