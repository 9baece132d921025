"""`tidy` with a dump: real groups in place of `adopted`, and the objects as they were."""

from collections import Counter

import pytest
import yaml

from gitops.plan import plan
from tests.onboard.tidying import SITE, Repository, find
from tests.support.cli import run

ROLE = "node-role.kubernetes.io/"
MIG = "nvidia.com/mig.config"
AMD = """
apiVersion: amd.com/v1alpha1
kind: DeviceConfig
metadata: {name: instinct, namespace: openshift-amd-gpu}
spec:
  selector: {feature.node.kubernetes.io/amd-gpu: "true"}
  driver: {enable: true, version: "7.0.2"}
  devicePlugin: {enableNodeLabeller: true}
"""
POOL = """
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: gpus}
spec:
  nodeSelector: {matchLabels: {node-role.kubernetes.io/gpus: ""}}
  machineConfigSelector:
    matchExpressions:
    - {key: machineconfiguration.openshift.io/role, operator: In, values: [worker, gpus]}
"""
AMD_NODE = {"feature.node.kubernetes.io/amd-gpu": "true"}


def machine_config(role):
    return f"""
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {{name: 50-{role}, labels: {{machineconfiguration.openshift.io/role: {role}}}}}
spec: {{kernelArguments: [for={role}]}}
"""


def node(name, card="", count=0, labels=()):
    """A worker, with NFD's account of its cards."""
    vendor, _, device = card.partition(":")
    marks = {"kubernetes.io/hostname": name, f"{ROLE}worker": ""} | dict(labels)
    if vendor == "10de":
        marks["feature.node.kubernetes.io/pci-10de.present"] = "true"
    cards = [{"attributes": {"vendor": vendor, "device": device, "class": "0302"}}] * count
    return [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": marks}},
        {
            "apiVersion": "nfd.openshift.io/v1alpha1",
            "kind": "NodeFeature",
            "metadata": {"name": name, "namespace": "openshift-nfd"},
            "spec": {"features": {"instances": {"pci.device": {"elements": cards}}}},
        },
    ]


def tidied(tmp_path, source, *nodes, others=()):
    """The repository and what was said, once it is known that the site's objects stay."""
    repository = Repository(tmp_path / "fleet").add("c", source)
    before = repository.build("c")
    dump = tmp_path / "dump.yaml"
    dump.write_text(listed(*(obj for each in nodes for obj in each), *others))
    said = repository.tidy("--dump", dump)
    after = repository.build("c")
    for obj in before:
        kept = find(after, obj["kind"], obj["metadata"]["name"]).get("spec", {})
        for field in ("selector", "nodeSelector", "kernelArguments"):
            assert kept.get(field) == obj.get("spec", {}).get(field)
    # With no cluster, the plan cannot know a node's layout, and `tidy` says so.
    assert {d.action for d in plan(before, after).disruptions} == (
        {"Reboot"} if "`plan` needs" in said else set()
    )
    added = Counter(obj["kind"] for obj in after) - Counter(obj["kind"] for obj in before)
    assert added.keys() <= {"NodeFeatureRule"}
    assert "Nothing was changed" in repository.tidy("--dump", dump)
    return repository, said


def listed(*objects):
    return yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def expected(repository):
    config_map = find(repository.build("c"), "ConfigMap", "gpu-gitops-expectations")
    groups = yaml.safe_load(config_map["data"]["expectations.yaml"])["nodeGroups"]
    return {name: group["resources"] for name, group in groups.items()}


def test_nodes_under_one_policy_are_grouped_by_card_and_by_how_they_share_it(tmp_path):
    repository, _ = tidied(
        tmp_path,
        SITE / "west",
        node("a", "10de:20b0", 4),
        node("b", "10de:20b0", 4, {MIG: "all-1g.5gb"}),
        node("c", "10de:1eb8", 1),
        node("cpu"),
    )
    assert "adopted" not in repository.spec("c")
    assert {name: each["nvidia.com/gpu"] for name, each in expected(repository).items()} == {
        "a100-sxm-40gb": 16,
        "a100-sxm-40gb-2": 112,
        "t4": 4,
    }


@pytest.mark.extended
def test_a_layout_keeps_the_name_that_the_site_gave_it(tmp_path):
    training = {f"{ROLE}training": ""}
    repository, _ = tidied(
        tmp_path,
        SITE / "split",
        *(node(name, "10de:20b0", 2, training) for name in "ab"),
        node("c", "10de:20b0", 2, training | {MIG: "halves"}),
    )
    groups = repository.spec("c")["nodeGroups"]
    assert [group["gpu"].get("mig") for group in groups.values()] == [None, "3g.20gb"]
    rules = find(repository.build("c"), "NodeFeatureRule", "gpu-gitops-groups")["spec"]["rules"]
    assert {rule["labels"][MIG] for rule in rules} == {"all-disabled", "halves"}
    assert {rule["labels"]["nvidia.com/gpu-operator.driver.owner"] for rule in rules} == {
        "training"
    }
    assert repository.run("render").stderr == ""


def test_a_pool_and_a_driver_of_the_same_nodes_become_one_group(tmp_path):
    labels = AMD_NODE | {f"{ROLE}gpus": ""}
    repository, said = tidied(
        tmp_path,
        AMD + POOL + machine_config("gpus") + machine_config("worker"),
        *(node(name, "1002:740f", 4, labels) for name in "ab"),
        node("cpu"),
        others=yaml.safe_load_all(POOL),
    )
    (group,) = repository.spec("c")["nodeGroups"].values()
    assert (group["selector"], group["minNodes"]) == ({f"{ROLE}gpus": ""}, 2)
    assert group["host"]["machineConfigs"].keys() == {"50-gpus"}
    assert expected(repository) == {"instinct": {"amd.com/gpu": 4}}
    assert "moved to resources/, as their nodes are of several groups: MachineConfig 50-w" in said


def test_a_pool_that_lists_its_nodes_goes_on_listing_them(tmp_path):
    names = "matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a, b]}]"
    pool = POOL.replace(f'matchLabels: {{{ROLE}gpus: ""}}', names)
    repository, _ = tidied(
        tmp_path,
        AMD + pool + machine_config("gpus"),
        *(node(name, "1002:740f", 4, AMD_NODE) for name in "ab"),
        others=yaml.safe_load_all(pool),
    )
    (group,) = repository.spec("c")["nodeGroups"].values()
    assert (group["nodes"], group["gpu"]["selector"]) == (["a", "b"], AMD_NODE)


@pytest.mark.extended
def test_the_workers_settings_go_to_a_group_in_that_pool(tmp_path):
    repository, _ = tidied(
        tmp_path, AMD + machine_config("worker"), node("a", "1002:740f", 4, AMD_NODE), node("cpu")
    )
    (group,) = repository.spec("c")["nodeGroups"].values()
    assert (group["selector"], group["pool"]) == (AMD_NODE, "worker")
    assert group["host"]["machineConfigs"].keys() == {"50-worker"}


@pytest.mark.parametrize(
    ("source", "labels", "why"),
    [
        (SITE / "east", {MIG: "known-only-to-the-cluster"}, "not kept: the plan shows Reboot"),
        (SITE / "split", {}, "not kept: group training selects no node"),
    ],
)
@pytest.mark.extended
def test_what_no_group_can_say_leaves_the_spec_adopted(tmp_path, source, labels, why):
    repository, said = tidied(tmp_path, source, node("a", "10de:20b0", 2, labels))
    assert why in said
    assert repository.spec("c")["adopted"] is True


@pytest.mark.extended
def test_the_release_that_runs_decides_what_an_old_card_gets(tmp_path):
    subscription = list(yaml.safe_load_all((SITE / "base/operators.yaml").read_text()))[-1]
    subscription["spec"]["channel"] = "stable"
    subscription["status"] = {"installedCSV": "gpu-operator-certified.v25.10.1"}
    stack = (SITE / "base/stack.yaml").read_text()
    repository, _ = tidied(tmp_path, stack, node("a", "10de:1db6", 1), others=[subscription])
    assert repository.spec("c")["operators"]["nvidiaGpu"]["release"] == "25.10"
    assert expected(repository) == {"v100-pcie-32gb": {"nvidia.com/gpu": 1}}


def test_a_dump_must_be_of_one_of_the_clusters(tmp_path):
    repository = Repository(tmp_path / "fleet").add("a", AMD).add("b", AMD)
    (dump := tmp_path / "dump.yaml").write_text(listed(*node("a")))
    outcome = run("tidy --dump", dump, cwd=repository.root)
    assert outcome.code == 2
    assert "name one CLUSTER" in outcome.stderr


PASSED = """
---
apiVersion: hco.kubevirt.io/v1beta1
kind: HyperConverged
metadata: {name: kubevirt-hyperconverged, namespace: openshift-cnv}
spec:
  permittedHostDevices:
    pciHostDevices: [{pciDeviceSelector: "10de:1eb8", resourceName: nvidia.com/T4}]
"""


@pytest.mark.extended
def test_passthrough_nodes_become_a_group_that_renders_with_no_warning(tmp_path):
    intel = {f"{ROLE}gpus": "", "feature.node.kubernetes.io/cpu-model.vendor_id": "Intel"}
    host = node("a", "10de:1eb8", 2, intel)
    host[0]["status"] = {"allocatable": {"nvidia.com/T4": "2"}}
    source = POOL + machine_config("gpus") + PASSED
    repository, _ = tidied(tmp_path, source, host, others=yaml.safe_load_all(source))
    assert list(expected(repository).values()) == [{"nvidia.com/T4": 2}]
    assert "cancel" not in repository.run("render").stderr


@pytest.mark.extended
def test_an_added_group_shares_the_one_driver_of_a_site_with_gdrcopy(tmp_path):
    policy = "apiVersion: nvidia.com/v1\nkind: ClusterPolicy\nmetadata: {name: p}\n"
    source = policy + "spec: {driver: {enabled: true}, gdrcopy: {enabled: true}}"
    repository, _ = tidied(tmp_path, source, node("a", "10de:20b0", 2))
    added = {"nodes": ["b"], "gpu": {"model": "T4"}}
    assert not repository.plan_of("c", ("nodeGroups", "t4"), added).disruptions
