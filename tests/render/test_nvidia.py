import pytest

from tests.support.rendering import Rendered, groups

POLICY = "ClusterPolicy/gpu-cluster-policy"
CUSTOM = "mig: {layout: [{cards: [0], profiles: {3g.40gb: 1, 1g.10gb: 4}}]}"


def h100(fields, head=""):
    return Rendered(head + groups(a=f"gpu: {{model: H100-SXM, count: 2, {fields}}}"))


@pytest.mark.parametrize(
    ("fields", "resources"),
    [
        ("", {"gpu": 2}),
        ("timeSlicing: 4", {"gpu": 8}),
        ("timeSlicing: {replicas: 4, rename: true}", {"gpu.shared": 8}),
        ("mig: all-2g.20gb", {"gpu": 6}),
        ("mig: 1g.10gb, timeSlicing: 2", {"gpu": 28}),
        ("mig: {profile: 3g.40gb, strategy: mixed}", {"mig-3g.40gb": 4}),
        ("mig: balanced", {"mig-1g.10gb": 4, "mig-2g.20gb": 2, "mig-3g.40gb": 2}),
        (CUSTOM, {"gpu": 1, "mig-1g.10gb": 4, "mig-3g.40gb": 1}),
    ],
)
def test_resources(fields, resources):
    wanted = {f"nvidia.com/{name}": count for name, count in resources.items()}
    assert h100(fields).expected("a")["resources"] == wanted


def test_with_no_count_any_number_passes():
    rendered = Rendered(groups(a="gpu: {model: A30, mig: balanced}"))
    names = ["nvidia.com/mig-1g.6gb", "nvidia.com/mig-2g.12gb"]
    assert rendered.expected("a")["resources"] == dict.fromkeys(names)


def test_a_custom_layout_comes_with_every_layout_that_a_label_names():
    rendered = Rendered(
        groups(
            a=f"gpu: {{model: H100-SXM, count: 2, {CUSTOM}}}",
            b="gpu: {model: A30, mig: balanced}",
            c="gpu: {model: A30}",
        )
    )
    layouts = rendered.data("mig-layouts", "config.yaml")["mig-configs"]
    labels = [rendered.expected(name)["labels"]["nvidia.com/mig.config"] for name in "abc"]
    assert sorted(labels) == list(layouts)
    assert [(part["devices"], part.get("mig-devices")) for part in layouts[labels[0]]] == [
        ([0], {"1g.10gb": 4, "3g.40gb": 1}),
        ([1], None),
    ]
    assert layouts["all-balanced"][0]["device-filter"] == ["0x20B710DE"]
    assert rendered.spec(POLICY)["migManager"]["config"] == {"default": "", "name": "mig-layouts"}
    assert rendered.spec(POLICY)["mig"] == {"strategy": "mixed"}


@pytest.mark.parametrize(
    ("label", "before", "after"),
    [
        ("mig.config", CUSTOM, CUSTOM.replace("4}", "3}")),
        ("device-plugin.config", "timeSlicing: 2", "timeSlicing: 3"),
    ],
)
def test_an_edit_changes_the_label_since_operands_watch_nothing_else(label, before, after):
    old, new = (h100(f).expected("a")["labels"][f"nvidia.com/{label}"] for f in (before, after))
    assert old != new


def test_like_groups_share_the_policys_driver():
    rendered = Rendered(groups(a="gpu: {model: L4}", b="gpu: {model: T4}"))
    assert rendered.of_kind("NVIDIADriver") == []
    assert rendered.spec(POLICY)["driver"]["version"] == "595.91.07"


@pytest.mark.parametrize(
    "difference", ["driver: {version: 580.82.07}", "gpuDirect: [rdma]", "driver: {rollout: manual}"]
)
def test_unlike_groups_get_a_driver_each(difference):
    rendered = Rendered(groups(a="gpu: {model: L4}", b=f"gpu: {{model: L4, {difference}}}"))
    assert rendered.spec(POLICY)["driver"]["useNvidiaDriverCRD"] is True
    selectors = [rendered.spec(f"NVIDIADriver/{name}")["nodeSelector"] for name in "ab"]
    assert selectors == [{"gpu-gitops/group": "a"}, {"gpu-gitops/group": "b"}]


def test_an_old_card_defaults_to_its_last_driver_branch():
    rendered = Rendered(groups(a="gpu: {model: V100-PCIe-32GB}"))
    assert rendered.spec(POLICY)["driver"]["version"] == "580.126.20"


@pytest.mark.parametrize(
    ("channel", "module_type", "has_policy"),
    [
        ("v24.9", {"useOpenKernelModules": True}, False),
        ("v26.3", {"kernelModuleType": "open"}, False),
        ("v26.7", {"kernelModuleType": "open"}, True),
    ],
)
def test_only_fields_that_the_release_honours(channel, module_type, has_policy):
    head = f"operators: {{nvidiaGpu: {{channel: {channel}, driverPerGroup: true}}}}\n"
    driver = h100("gpuDirect: [dma-buf]", head).spec("NVIDIADriver/a")
    assert {key: value for key, value in driver.items() if "ernelModule" in key} == module_type
    assert ("upgradePolicy" in driver) is has_policy


@pytest.mark.parametrize(("feature", "has_doca"), [("rdma", True), ("dma-buf", False)])
def test_only_peermem_brings_the_doca_driver(feature, has_doca):
    rendered = h100(f"gpuDirect: [{feature}]")
    assert ("rdma" in rendered.spec(POLICY)["driver"]) is has_doca
    assert bool(rendered.of_kind("NicClusterPolicy")) is has_doca


def test_parameters_and_operand_settings():
    head = "operators: {nvidiaGpu: {operands: {dcgm: {env: {A: 1}, limits: {memory: 1Gi}}}}}\n"
    rendered = h100("driver: {parameters: [NVreg_A=0]}", head)
    name = rendered.spec(POLICY)["driver"]["kernelModuleConfig"]["name"]
    assert rendered[f"ConfigMap/{name}"]["data"] == {"nvidia.conf": "NVreg_A=0\n"}
    assert rendered.spec(POLICY)["dcgm"] == {
        "enabled": True,
        "env": [{"name": "A", "value": "1"}],
        "resources": {"limits": {"memory": "1Gi"}},
    }


def test_passthrough_by_the_sandbox_plugin():
    rendered = Rendered(groups(a="cpu: amd, gpu: {model: T4, mode: pf-passthrough}"))
    policy = rendered.spec(POLICY)
    assert all(
        policy[key]["enabled"] for key in ("sandboxWorkloads", "vfioManager", "sandboxDevicePlugin")
    )
    assert rendered.expected("a")["labels"]["nvidia.com/gpu.workload.config"] == "vm-passthrough"
    assert rendered.permitted() == [("10DE:1EB8", "nvidia.com/TU104GL_TESLA_T4", True)]
    assert rendered.host("a") == (["amd_iommu=on", "iommu=pt"], {})


def test_the_operator_is_kept_off_cards_that_the_host_binds():
    to_vms = "cpu: amd, gpu: {model: T4, mode: pf-passthrough, devicePlugin: {enabled: false}}"
    rendered = Rendered(groups(a=to_vms, b="gpu: {model: T4}"))
    assert rendered.expected("a")["labels"] == {"nvidia.com/gpu.deploy.operands": "false"}


def test_an_operator_that_others_install_is_configured_with_no_group():
    rendered = Rendered("operators: {nvidiaGpu: {install: false, driver: {version: 580.82.07}}}")
    assert rendered.spec(POLICY)["driver"]["version"] == "580.82.07"
    assert rendered.of_kind("Subscription") == []
    assert rendered.expectations["operatorNamespaces"] == {"nvidiaGpu": "nvidia-gpu-operator"}


def test_an_operator_with_no_auto_is_told_that_a_card_needs_the_open_modules():
    body = "operators: {nvidiaGpu: {channel: v24.9}}\n" + groups(a="gpu: {model: GH200}")
    driver = Rendered(body, "{version: 4.16}").spec("ClusterPolicy/gpu-cluster-policy")["driver"]
    assert driver["useOpenKernelModules"] is True


@pytest.mark.parametrize(("channel", "is_ours"), [("v25.10", True), ("v26.3", False)])
def test_a_profile_that_the_operators_table_lacks_gets_a_layout_of_ours(channel, is_ours):
    body = groups(a="gpu: {model: H200-NVL, mig: 1g.35gb}")
    out = Rendered(f"operators: {{nvidiaGpu: {{channel: {channel}}}}}\n{body}")
    assert ("mig-layouts" in out.of_kind("ConfigMap")) == is_ours
    if is_ours:
        (entry,) = out.data("mig-layouts", "config.yaml")["mig-configs"]["all-1g.35gb"]
        assert entry["mig-devices"] == {"1g.35gb": 4}
