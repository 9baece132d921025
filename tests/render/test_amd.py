import json

import pytest

from tests.support.rendering import Rendered, groups

IMAGE = "image: 'registry.example.com/plugin:1'"
BLACKLIST = {"/etc/modprobe.d/amdgpu-blacklist.conf": "blacklist amdgpu\n"}


def amd(fields, group="cpu: intel, "):
    return Rendered(groups(a=f"{group}gpu: {{model: MI300X, count: 8, {fields}}}"))


@pytest.mark.parametrize(
    ("fields", "resources"),
    [
        ("", {"amd.com/gpu": 8}),
        ("partition: CPX_NPS4", {"amd.com/gpu": 64}),
        ("partition: cpx-nps4, devicePlugin: {naming: mixed}", {"amd.com/cpx_nps4": 64}),
        ("devicePlugin: {naming: mixed}", {"amd.com/spx_nps1": 8}),
        (f"mode: vf-passthrough, vfs: 2, devicePlugin: {{{IMAGE}}}", {"amd.com/gpu_vf": 16}),
        (f"mode: vf-passthrough, devicePlugin: {{{IMAGE}, naming: single}}", {"amd.com/gpu": 8}),
        (f"mode: pf-passthrough, devicePlugin: {{{IMAGE}}}", {"amd.com/gpu_pf": 8}),
    ],
)
def test_resources(fields, resources):
    assert amd(fields).expected("a")["resources"] == resources


def test_vfs_with_the_plugin_off_are_advertised_by_kubevirt():
    rendered = amd("mode: vf-passthrough, vfs: 2, devicePlugin: {enabled: false}")
    config = rendered.spec("DeviceConfig/a")
    assert config["devicePlugin"] == {"enableDevicePlugin": False, "enableNodeLabeller": True}
    assert config["driver"]["vfioConfig"] == {"deviceIDs": ["74b5"]}
    assert config["driver"]["version"] == "8.1.0.K"
    assert config["driver"]["kernelModuleConfig"] == {"parameters": ["vf_num=2"]}
    assert rendered.permitted() == [("1002:74B5", "amd.com/gpu_vf", False)]
    arguments = ["intel_iommu=on", "iommu=pt", "modprobe.blacklist=amdgpu"]
    assert rendered.host("a") == (arguments, BLACKLIST)
    assert rendered.of_kind("Module") == []
    loader = rendered["SecurityContextConstraints/gpu-gitops-amd-module-loader"]
    assert loader["allowPrivilegedContainer"] is False


def test_whole_cards_are_bound_by_the_operator_with_no_driver():
    rendered = amd(f"mode: pf-passthrough, devicePlugin: {{{IMAGE}}}")
    assert rendered.spec("DeviceConfig/a")["driver"] == {
        "enable": True,
        "driverType": "pf-passthrough",
        "vfioConfig": {"deviceIDs": ["74a1"]},
    }
    assert rendered.permitted() == [("1002:74A1", "amd.com/gpu_pf", True)]


def test_a_guest_is_found_by_its_virtual_functions():
    rendered = amd("guest: true")
    assert rendered.spec("DeviceConfig/a")["selector"] == {
        "gpu-gitops/group": "a",
        "feature.node.kubernetes.io/amd-vgpu": "true",
    }
    assert rendered.expected("a")["devices"] == {"1002:74b5": 8}


def test_the_inbox_driver_needs_no_host_change():
    rendered = amd("driver: {source: inbox}")
    assert rendered.spec("DeviceConfig/a")["driver"] == {"enable": False, "driverType": "container"}
    assert rendered.of_kind("MachineConfig") == rendered.of_kind("MachineConfigPool") == []


def test_signing_and_a_manual_rollout():
    rendered = amd("driver: {sign: {keySecret: k, certSecret: c}, rollout: manual}")
    driver = rendered.spec("DeviceConfig/a")["driver"]
    assert driver["imageSign"] == {"keySecret": {"name": "k"}, "certSecret": {"name": "c"}}
    assert driver["upgradePolicy"]["enable"] is False
    assert rendered.expected("a")["rollout"] == "manual"


def test_a_taint_is_stated_once_and_every_operand_tolerates_it():
    rendered = amd("metrics: true, partition: cpx-nps4", "tolerateTaints: ['gpu=x:noschedule'], ")
    config = rendered.spec("DeviceConfig/a")
    wanted = [{"key": "gpu", "operator": "Equal", "value": "x", "effect": "NoSchedule"}]
    assert config["driver"]["tolerations"][:1] == wanted
    assert config["devicePlugin"]["devicePluginTolerations"] == wanted
    assert config["devicePlugin"]["nodeLabellerTolerations"] == wanted
    assert config["metricsExporter"]["tolerations"] == wanted
    assert config["configManager"]["configManagerTolerations"] == wanted
    worker = rendered.spec("NodeFeatureDiscovery/nfd-instance")["operand"]["workerTolerations"]
    assert [toleration["key"] for toleration in worker] == ["gpu", "amd-dcm"]


def test_the_partition_label_names_a_rendered_profile():
    rendered = amd("partition: cpx-nps4")
    profiles = json.loads(rendered["ConfigMap/a-partitions"]["data"]["config.json"])
    label = rendered.expected("a")["labels"]["dcm.amd.com/gpu-config-profile"]
    assert profiles["gpu-config-profiles"][label] == {
        "profiles": [{"computePartition": "CPX", "memoryPartition": "NPS4"}]
    }


def test_each_scc_is_granted_to_one_account_through_rbac():
    rendered = amd("")
    accounts = {}
    for name in rendered.of_kind("SecurityContextConstraints"):
        assert not {"users", "groups"} & rendered[f"SecurityContextConstraints/{name}"].keys()
        (rule,) = rendered[f"Role/{name}"]["rules"]
        assert (rule["resourceNames"], rule["verbs"]) == ([name], ["use"])
        (subject,) = rendered[f"RoleBinding/{name}"]["subjects"]
        accounts[name.removeprefix("gpu-gitops-amd-")] = subject["name"]
    assert accounts == {
        "module-loader": "amd-gpu-operator-kmm-module-loader",
        "device-plugin": "amd-gpu-operator-kmm-device-plugin",
        "node-labeller": "amd-gpu-operator-node-labeller",
    }


def test_an_older_release_gets_no_plugin_switch():
    rendered = Rendered("operators: {amdGpu: {release: 1.4}}\n" + groups(a="gpu: {model: MI210}"))
    assert rendered.spec("DeviceConfig/a")["devicePlugin"] == {"enableNodeLabeller": True}
