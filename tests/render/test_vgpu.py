import os

import pytest
import yaml

from gitops.catalog import vgpu
from tests.lab.real import bundles
from tests.support.rendering import Rendered, groups, refusals

IMAGE = "registry.example.com/nvidia/vgpu-manager:580.95.02"


def group(model="A10", type_="A10-4Q", image=IMAGE, more=""):
    stated = f"vgpu: {{type: {type_}, managerImage: '{image}'}}"
    return f"cpu: intel, gpu: {{model: {model}, count: 2, mode: vgpu, {stated}{more}}}"


def of_kind(body, kind):
    return [o for o in Rendered(body).compiled.rendering.objects if o["kind"] == kind]


@pytest.mark.parametrize(
    ("model", "type_", "mdev", "count"),
    [
        ("A10", "nvidia a10-4q", "NVIDIA A10-4Q", 12),
        ("T4", "T4-1Q", "GRID T4-1Q", 32),
        ("L40S", "L40S-1Q", "NVIDIA L40S-1Q", 64),
        ("A100-PCIe-40GB", "A100-1-5C", "GRID A100-1-5C", 14),
        ("RTX-PRO-6000-Server", "DC-1-24QGFX", "NVIDIA RTX Pro 6000 Blackwell DC-1-24Q", 8),
    ],
)
def test_a_type_gives_the_permitted_device_and_the_count(model, type_, mdev, count):
    body, resource = groups(a=group(model, type_)), "nvidia.com/" + mdev.replace(" ", "_")
    (allowlist,) = of_kind(body, "HyperConverged")
    assert allowlist["spec"]["permittedHostDevices"]["mediatedDevices"] == [
        {"mdevNameSelector": mdev, "resourceName": resource, "externalResourceProvider": True}
    ]
    (stated,) = of_kind(body, "ConfigMap")
    expected = yaml.safe_load(stated["data"]["expectations.yaml"])["nodeGroups"]["a"]
    assert expected["resources"] == {resource: count}
    assert expected["labels"]["nvidia.com/vgpu.config"] == type_.split()[-1].upper()


def test_the_host_gets_an_iommu_and_keeps_its_cards_off_vfio():
    body = groups(a=group())
    (config,), (policy,) = of_kind(body, "MachineConfig"), of_kind(body, "ClusterPolicy")
    assert config["spec"]["kernelArguments"] == ["intel_iommu=on", "iommu=pt"]
    assert "vfio" not in str(config)
    assert not policy["spec"]["vfioManager"]["enabled"]


@pytest.mark.parametrize(
    "others",
    [
        {"b": group(image=f"{IMAGE}1")},
        {"b": "gpu: {model: L4}", "c": "gpu: {model: T4, driver: {version: 570.172.08}}"},
    ],
)
def test_beside_nvidia_drivers_the_manager_is_one_too(others):
    body = groups(a=group(), **others)
    driver = next(o for o in of_kind(body, "NVIDIADriver") if o["metadata"]["name"] == "a")
    assert (driver["spec"]["driverType"], driver["spec"]["version"]) == (
        "vgpu-host-manager",
        "580.95.02",
    )
    assert "vgpuManager" not in of_kind(body, "ClusterPolicy")[0]["spec"]


def test_the_managers_image_is_mirrored_under_the_tag_that_nodes_pull():
    mirror = "disconnected: {mirror: m.example.com, catalogs: "
    body = groups(a=group()) + mirror + "{redhat-operators: a, certified-operators: b}}"
    assert f"{IMAGE}-rhel9" in Rendered(body, "{version: 4.20}").compiled.rendering.images.sources
    manager = of_kind(body, "ClusterPolicy")[0]["spec"]["vgpuManager"]
    assert manager["repository"] == "m.example.com/nvidia"


def operator(settings):
    return f"operators: {{nvidiaGpu: {{{settings}}}}}\n"


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (groups(a=group(more=", allocation: dra")), "hands devices to pods"),
        (groups(a=group(), b="gpu: {model: L4, allocation: dra}"), "needs a ClusterPolicy"),
        (groups(a=group(type_="A10-5Q")), "A10 has no vGPU type A10-5Q"),
        (groups(a=group(type_="A40-4Q")), "did you mean A10-4Q"),
        (groups(a=group("A2", "A16-4Q")), "A2 has no vGPU type"),
        (groups(a=group("A10G")), "no vGPU type for A10G"),
        (groups(a=group().replace("mode: vgpu", "mode: container")), "unless the mode is vgpu"),
        (groups(a="cpu: amd, gpu: {model: A10, mode: vgpu}"), "needs gpu.vgpu"),
        (groups(a="cpu: amd, gpu: {model: MI210, mode: vgpu}"), "a.gpu.mode"),
        (groups(a=group().removeprefix("cpu: intel, ")), "say cpu: intel"),
        (groups(a=group(more=", mps: 2")), "mps: has no effect"),
        (groups(a=group(more=", driver: {version: 580.82.07}")), "driver: has no effect"),
        (groups(a=group(more=", devicePlugin: {enabled: false}")), "made by NVIDIA's operator"),
        (groups(a=group(more=", resourceName: nvidia.com/VDI")), "nvidia.com/NVIDIA_A10-4Q"),
        (groups(a=group(image=f"{IMAGE}-rhcos4.18")), "adds the nodes' OS once more"),
        (groups(a=group(image=IMAGE + "-${KERNEL_FULL_VERSION}")), "has a variable"),
        (groups(a=group(image="r.example.com/${MOD_NAME}/manager:1")), "has a variable"),
        (operator("channel: v25.3") + groups(a=group("A30", "A30-1-6C")), "from release 25.10"),
        (
            operator("operands: {vgpuManager: {enabled: true}}") + groups(a="gpu: {model: L4}"),
            "no image",
        ),
    ],
)
def test_where_it_cannot_work(body, says):
    (refusal,) = refusals(body, "{version: 4.21}")
    assert says in refusal


@pytest.mark.skipif(not os.environ.get(bundles.VARIABLE), reason="needs the real operators' files")
def test_the_types_are_those_of_the_operators_own_table():
    asset = bundles.nvidia((26, 7)).path / "assets/state-vgpu-device-manager/0500_configmap.yaml"
    table = yaml.safe_load(yaml.safe_load(asset.read_text())["data"]["config.yaml"])["vgpu-configs"]
    for entry in table.pop("default"):
        device, (name,) = entry["device-filter"][2:6].lower(), entry["vgpu-devices"]
        # The table's counts are those of another card with the same types' names.
        assert name in vgpu.types_with_ids([device]) or device == "2c3a"
    theirs = {name: entries[0]["vgpu-devices"][name] for name, entries in table.items()}
    assert {name: each.per_card for name, each in vgpu.BY_NAME.items()}.items() <= theirs.items()
    # These cards' MIG instances hold vGPUs only with graphics.
    assert all(name.startswith(("DC-", "6000D-")) for name in theirs.keys() - vgpu.BY_NAME.keys())
