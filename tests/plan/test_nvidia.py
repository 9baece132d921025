"""What each release of the NVIDIA GPU operator does with an edit, and with its own upgrade."""

import pytest

from gitops.kube import kinds
from gitops.plan import plan
from tests.plan.cases import GONE, cluster_of, lines, live, manifest, notes, paces, worker

GROUP = {"nodes": ["a", "b", "c"], "gpu": {"model": "T4", "driver": {"version": "580.105.08"}}}
VMS = {"nodes": ["vm"], "cpu": "amd", "gpu": {"model": "T4", "mode": "pf-passthrough"}}
SUBSCRIPTION = "Subscription/gpu-operator-certified"
OPERATOR = {"channel": "v26.7", "approval": "Automatic"}
ONE = cluster_of(operators={"nvidiaGpu": OPERATOR}, nodeGroups={"g": GROUP})
EACH = ONE.set("operators.nvidiaGpu.driverPerGroup", True)
SANDBOX = ONE.set("nodeGroups.v", VMS)
TAINT = "dedicated=gpu:NoSchedule"
ALL, ROLLING, HELD = "DriverReload a,b,c x3", "DriverReload a,b,c x1", "DriverReload… a,b,c x1"
RESTART, NFD_RESTARTS = "PodRestart a,b,c x1", "PodRestart"
ENV = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
GPU = {"feature.node.kubernetes.io/pci-10de.present": "true"}


def on(release, example):
    return example.set("operators.nvidiaGpu.channel", f"v{release}")


def manual(example):
    return example.group("gpu.driver.rollout", "manual")


def upgraded(example):
    return example.group("gpu.driver.version", "580.126.20")


def policy(example, path, value):
    return example.patch("ClusterPolicy", f"spec.{path}", value)


def edit(example, how, *arguments):
    return example, how(example, *arguments)


def group(example, path, value):
    return example.group(path, value)


def to(example, release):
    return on(release, example)


NO_POLICY = EACH.patch("NVIDIADriver", "spec.upgradePolicy", GONE)
PARAMETERS = ONE.group("gpu.driver.parameters", ["A=1"])
PREBUILT = {"version": "580", "source": "prebuilt", "image": "registry.example.com/driver"}
WIDE = ONE.group("gpu.driver.upgrade.maxParallel", 3)
ROWS = {
    "a version": (*edit(ONE, upgraded), [ROLLING]),
    "a drain is only a fallback": (
        *edit(ONE.group("gpu.driver.upgrade.drain", True), upgraded),
        [ROLLING],
    ),
    "maxUnavailable defaults to 25%": (
        *edit(policy(WIDE, "driver.upgradePolicy.maxUnavailable", GONE), upgraded),
        [ROLLING],
    ),
    "sandboxing holds the ClusterPolicy's driver": (*edit(SANDBOX, upgraded), [HELD]),
    "and NVIDIADrivers on 26.3": (
        *edit(on("26.3", EACH.set("nodeGroups.v", VMS)), upgraded),
        [HELD],
    ),
    "but not on 26.7": (*edit(EACH.set("nodeGroups.v", VMS), upgraded), [ROLLING]),
    "the end of sandboxing lets held upgrades go": (
        policy(ONE, "sandboxWorkloads.enabled", True),
        ONE,
        ["DriverReload? a,b,c x1"],
    ),
    "sandboxing restarts nothing": (ONE, policy(ONE, "sandboxWorkloads.enabled", True), []),
    "an NVIDIADriver with no policy upgrades": (*edit(manual(NO_POLICY), upgraded), [ROLLING]),
    "and one whose policy leaves autoUpgrade out": (
        *edit(EACH.patch("NVIDIADriver", "spec.upgradePolicy.autoUpgrade", GONE), upgraded),
        [ROLLING],
    ),
    "precompiled to built": (ONE.group("gpu.driver", PREBUILT), ONE, [ALL]),
    "built to precompiled, by hand": (
        manual(EACH),
        manual(EACH.group("gpu.driver", PREBUILT)),
        [ALL],
    ),
    "an immutable field": (
        EACH.patch("NVIDIADriver", "spec.usePrecompiled", False),
        EACH.group("gpu.driver", PREBUILT),
        ["DriverReload… a,b,c x3"],
    ),
    "no Driver Toolkit": (*edit(ONE, policy, "operator.use_ocp_driver_toolkit", False), [ALL]),
    "to NVIDIADrivers on 26.7": (ONE, EACH, [ROLLING]),
    "to NVIDIADrivers on 26.7, by hand": (manual(ONE), manual(EACH), [HELD]),
    "to NVIDIADrivers on 26.3": (on("26.3", ONE), on("26.3", EACH), [ALL]),
    "from NVIDIADrivers": (EACH, ONE, [ALL]),
    "26.7 renames the DaemonSets": (
        *edit(on("26.3", manual(EACH)), to, "26.7"),
        [ALL, "PodRestart?", "PodRestart a,b,c x3"],
    ),
    "and on 4.18 may delete them": (
        *edit(on("26.3", EACH.set("openshift.version", "4.18")), to, "26.7"),
        ["DriverReload? a,b,c x3", "PodRestart?", "PodRestart a,b,c x3"],
    ),
    "the ClusterPolicy's keeps its name": (
        *edit(on("26.3", ONE), to, "26.7"),
        ["DriverReload? a,b,c x1", "PodRestart?", RESTART],
    ),
    "OLM does not downgrade": (
        *edit(ONE, to, "26.3"),
        ["DriverReload?… a,b,c x1", "PodRestart?…", "PodRestart… a,b,c x1"],
    ),
    "a toleration on 26.7": (
        *edit(ONE, group, "tolerateTaints", [TAINT]),
        [NFD_RESTARTS, RESTART, RESTART],
    ),
    "a toleration on 26.3": (
        *edit(on("26.3", ONE), group, "tolerateTaints", [TAINT]),
        [ROLLING, NFD_RESTARTS, RESTART],
    ),
    "a toleration dropped": (
        ONE.group("tolerateTaints", [TAINT]),
        ONE,
        ["DriverReload? a,b,c x3", NFD_RESTARTS, RESTART, RESTART],
    ),
    "a pull secret": (*edit(ONE, group, "gpu.driver.pullSecret", "pull"), [RESTART]),
    "a pull secret, by hand": (
        *edit(manual(on("26.3", ONE)), group, "gpu.driver.pullSecret", "pull"),
        ["PodRestart… a,b,c x1"],
    ),
    "env": (*edit(ONE, group, "gpu.driver.env", {"A": "1"}), [ROLLING]),
    "env reordered": (
        policy(ONE, "driver.env", ENV),
        policy(ONE, "driver.env", ENV[::-1]),
        [RESTART],
    ),
    "the module type": (*edit(ONE, group, "gpu.driver.kernelModuleType", "open"), [ROLLING]),
    "a default spelt out": (policy(ONE, "driver.kernelModuleType", GONE), ONE, []),
    "a field that is ignored": (*edit(ONE, policy, "driver.useOpenKernelModules", True), []),
    "a sidecar that is off": (*edit(ONE, policy, "gds", {"enabled": False, "version": "2"}), []),
    "a sidecar": (*edit(ONE, policy, "gdrcopy.enabled", True), [ROLLING, RESTART]),
    "parameters reach no node": (*edit(PARAMETERS, group, "gpu.driver.parameters", ["A=2"]), []),
    "but for a new pod before 26.3": (
        *edit(on("25.10", PARAMETERS), group, "gpu.driver.parameters", ["A=2"]),
        [HELD],
    ),
    "and by their name in edition 2": (
        *edit(PARAMETERS.set("defaults", 2), group, "gpu.driver.parameters", ["A=2"]),
        [ROLLING],
    ),
    "another file of parameters": (
        PARAMETERS,
        PARAMETERS.patch("ConfigMap/nvidia-module-parameters", ("data", "nvidia-uvm.conf"), "a=1"),
        [ROLLING],
    ),
    "an operand of container nodes": (*edit(SANDBOX, policy, "gfd.env", ENV), [RESTART]),
    "an operand that starts": (policy(ONE, "nodeStatusExporter.enabled", False), ONE, []),
    "an operand that stops": (*edit(ONE, policy, "nodeStatusExporter.enabled", False), [RESTART]),
    "the VFIO manager unbinds as it restarts": (
        *edit(SANDBOX, policy, "vfioManager.env", ENV),
        ["DriverReload? vm x1", "PodRestart vm x1"],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), ROWS.values(), ids=ROWS)
def test_disruptions(before, after, expected):
    assert paces(before.to(after)) == expected


def test_what_does_not_sync_or_does_not_reach_a_node_is_said():
    assert "do not sync until" in notes(on("26.3", EACH).to(EACH))["NotAutomatic"]
    edited = PARAMETERS.group("gpu.driver.parameters", ["A=2"])
    assert "next reboot" in notes(PARAMETERS.to(edited))["NotAutomatic"]


def test_a_percentage_is_of_each_nvidia_driver_on_26_7_and_of_all_before():
    wide = EACH.group("gpu.driver.upgrade", {"maxParallel": 9, "maxUnavailable": "50%"})
    other = wide.spec["nodeGroups"]["g"] | {"nodes": ["d", "e", "f"]}
    for release, expected in (("26.7", 2), ("26.3", 3)):
        before = on(release, wide.set("nodeGroups.h", other))
        assert [d.at_once for d in before.to(upgraded(before)).disruptions] == [expected]


def test_a_rule_that_stops_naming_the_owner_takes_the_driver_pods():
    by_selector = EACH.group("nodes", GONE).group("selector", {"gpu": "t4"})
    nodes = [worker(name, GPU | {"gpu": "t4"}) for name in "abc"]
    found = EACH.to(by_selector, live(*nodes))
    assert paces(found)[0] == ALL
    assert "driver.owner" in found.disruptions[0].cause


def test_a_node_that_is_labelled_later_is_overlooked_unless_a_rule_names_its_owner():
    for labels, is_overlooked in (("admin", True), ("nfd", False)):
        before = EACH.group("nodeLabels", labels)
        found = before.to(before.group("nodes", [*"abcd"]), live(*(worker(n, GPU) for n in "abcd")))
        assert (
            "operator's pod is restarted" in notes(found).get("ManualStep", "")
        ) is is_overlooked


@pytest.mark.parametrize("version", ["v26.3.3", "26.3.3"])
def test_where_the_release_is_not_known_the_worst_stands_until_a_cluster_tells(version):
    before = manual(NO_POLICY).drop(SUBSCRIPTION)
    assert lines(before.to(upgraded(before))) == ["DriverReload? a,b,c"]
    installed = manifest(
        kinds.SUBSCRIPTION,
        "gpu",
        "nvidia",
        spec={"name": "gpu-operator-certified"},
        status={"installedCSV": f"gpu-operator-certified.{version}"},
    )
    cluster = live(installed, worker("a", GPU))
    assert lines(before.to(upgraded(before), cluster)) == ["DriverReload… a"]


def test_a_gpu_pod_that_may_not_be_deleted_fails_the_upgrade_or_brings_the_drain():
    container = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
    spec = {"nodeName": "a", "containers": [container], "volumes": [{"emptyDir": {}}]}
    pod = manifest(kinds.POD, "train", "ml", spec=spec)
    pod["metadata"]["ownerReferences"] = [{"controller": True}]
    cluster = live(worker("a", GPU), worker("b", GPU), pod)

    def forecast(**upgrade):
        before = ONE.group("gpu.driver.upgrade", upgrade)
        return before.to(upgraded(before), cluster)

    assert "ml/train" in notes(forecast())["ManualStep"]
    assert lines(forecast(drain=True)) == ["Drain a", "DriverReload a,b"]
    evicting = forecast(drain=True, deleteEmptyDir=True)
    assert (lines(evicting), evicting.notes) == (["DriverReload a,b"], [])


def test_a_first_install_names_the_driver_and_the_layout_though_nfd_has_labelled_nothing():
    split = cluster_of(nodeGroups={"g": {"nodes": ["a"], "gpu": {"model": "A30", "mig": "1g.6gb"}}})
    first = plan([], split.objects, "c", snapshot=live(worker("a")))
    assert lines(first) == ["Reboot? a", "DriverReload a"]


@pytest.mark.parametrize("is_read", [True, False])
@pytest.mark.parametrize(
    "selector", [{"nvidia.com/gpu.present": "true"}, {"nvidia.com/gpu.product": "Tesla-T4"}]
)
def test_a_driver_that_selects_by_a_label_of_the_operators_reaches_its_nodes(selector, is_read):
    old = EACH.patch("NVIDIADriver", "spec.nodeSelector", selector)
    cluster = live(*(worker(name, GPU | selector) for name in "abc")) if is_read else None
    (reload,) = old.to(upgraded(old), cluster).disruptions
    assert reload.action == "DriverReload"
    is_known = is_read or "nvidia.com/gpu.present" in selector
    assert reload.nodes == ["a", "b", "c"] if is_known else reload.other_nodes


def test_a_driver_that_came_with_the_host_is_not_reloaded():
    own = {"nvidia.com/gpu.deploy.driver": "pre-installed"}
    nodes = live(worker("a", GPU), worker("b", GPU | own), worker("c", GPU))
    assert lines(ONE.to(upgraded(ONE), nodes)) == ["DriverReload a,c"]
