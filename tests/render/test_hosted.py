"""Under a hosted control plane, host settings leave the build for a file beside it."""

import pytest
import yaml
from hypothesis import assume, given

from gitops.kube import ignition
from gitops.kube.objects import digest
from gitops.lint import cross_check
from gitops.onboard.importer import best_matches
from gitops.onboard.repository import spec_head
from gitops.render import render
from gitops.spec.findings import SpecError
from gitops.spec.models.cluster import Cluster
from tests.support.rendering import Rendered, groups, refusals
from tests.support.specs import spec_values

HOSTED = "{version: 4.20, topology: hosted}"
TUNED = "host: {hugepages: {size: 1G, count: 4}, kubelet: {maxPods: 99}}"
MI210 = f"selector: {{a: b}}, gpu: {{model: MI210}}, {TUNED}"
MARK_FILE = "/etc/kubernetes/node-feature-discovery/features.d/gpu-gitops"


def documents(out, pool):
    config_map = yaml.safe_load(out.compiled.files[f"nodepools/{pool}.yaml"])
    assert config_map["metadata"] == {"name": f"gpu-gitops.sample.{pool}"}
    return list(yaml.safe_load_all(config_map["data"]["config"]))


def files_of(config):
    entries = config["spec"]["config"]["storage"]["files"]
    return {file.path: file.content.decode() for file in map(ignition.decode_file, entries)}


def test_the_file_holds_what_a_standard_cluster_builds_and_a_mark():
    out, standard = Rendered(groups(a=MI210), HOSTED), Rendered(groups(a=MI210))
    assert not any(map(out.of_kind, ("MachineConfig", "MachineConfigPool", "KubeletConfig")))
    assert "nodepools" not in out.compiled.files["kustomization.yaml"]
    config, kubelet = documents(out, "a")
    files = files_of(config)
    # Frozen, since another mark for the same settings would replace every node.
    assert files.pop(MARK_FILE) == "gpu-gitops/host-settings=h8207185b\n"
    assert (config["spec"]["kernelArguments"], files) == standard.host("a")
    assert kubelet["spec"] == {"kubeletConfig": {"maxPods": 99}}


@pytest.mark.parametrize(
    ("old", "new"),
    [("99", "98"), ("count: 4", "count: 5"), ("host: {", "host: {machineConfigs: {x: {}}, ")],
)
def test_every_setting_changes_the_mark(old, new):
    both = (Rendered(groups(a=body), HOSTED) for body in (MI210, MI210.replace(old, new)))
    assert len({files_of(documents(out, "a")[0])[MARK_FILE] for out in both}) == 2


def test_groups_share_the_file_of_the_node_pool_that_they_name():
    out = Rendered(groups(a=f"pool: p, {TUNED}", b="pool: p", c="gpu: {model: T4}"), HOSTED)
    assert [path for path in out.compiled.files if "nodepools" in path] == ["nodepools/p.yaml"]
    assert [out.expected(name).get("nodePool") for name in "abc"] == ["p", "p", None]
    assert "renames them" in out.warnings


@pytest.mark.parametrize("more", ["", ", host: {kernelArguments: [quiet]}"])
def test_groups_that_select_one_node_pool_must_share_its_file(more):
    a, b = (f"selector: {{hypershift.openshift.io/nodePool: gpus, rack: {r}}}" for r in "ab")
    assert "shares NodePool gpus" in "".join(
        refusals(groups(a=f"{a}, {TUNED}", b=b + more), HOSTED)
    )
    Rendered(groups(a=f"{a}, {TUNED}, pool: p", b=f"{b}{more}, pool: p"), HOSTED)
    Rendered(groups(a=f"{a}, {TUNED}", b=b.replace("gpus", "others") + more), HOSTED)
    Rendered(groups(a=f"{a}, gpu: {{model: T4}}", b=f"{b}, gpu: {{model: T4}}"), HOSTED)


def test_host_settings_alone_bring_nfd_to_read_their_mark():
    assert Rendered(groups(a=TUNED), HOSTED).of_kind("Subscription") == ["nfd"]


def test_no_right_or_health_check_is_for_the_machine_config_operator():
    more = (
        "reconciler: {repo: 'https://git.example.com/a.git', image: registry.example.com/a:1,\n"
        "  statusRepo: 'https://git.example.com/b.git'}\n"
        "delivery: {repo: 'https://git.example.com/a.git', argocd: {}, flux: {}}\n"
    )
    for topology, count in ((HOSTED, 0), ("{version: 4.20}", 3)):
        out = Rendered(groups(a="gpu: {model: T4}") + more, topology)
        roles = [out[f"ClusterRole/{name}"] for name in out.of_kind("ClusterRole")]
        texts = [
            str(roles),
            *map(out.compiled.files.get, ("argocd/clusterrole.yaml", "flux/host.yaml")),
        ]
        assert sum("machineconfiguration" in text for text in texts) == count


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("ownPool: true", "no MachineConfigPools"),
        ("host: {maxUnavailable: 2}", "spec.management"),
        ("host: {machineConfigs: {99-gpu-gitops: {}}}", "rename it"),
        (f"host: {{files: {{{MARK_FILE}: {{content: a}}}}}}", "rename it"),
        ("host: {machineConfigs: {a: {config: {ignition: {}}}}}", "bad-ignition"),
    ],
)
def test_refusals(body, words):
    assert words in "".join(refusals(groups(a=body), HOSTED))


def test_a_worker_config_must_let_the_mark_through():
    body = groups(a=TUNED) + "operators: {nfd: {workerConfig: 'core: {labelSources: [pci]}'}}"
    assert "local source is off" in "".join(refusals(body, HOSTED))
    assert Rendered(body.replace("[pci]", "[pci, local]"), HOSTED).of_kind("NodeFeatureDiscovery")


def test_lint_refuses_what_needs_a_master_or_the_machine_config_operator():
    body = groups(a="rdma: {sriov: {vf: {interfaces: [ens1], vfs: 2}}}")
    out = Rendered(body, HOSTED)
    objects = out.compiled.rendering.objects
    assert cross_check(objects) == []
    del out.spec("Subscription/sriov")["config"]
    out.spec("SriovOperatorConfig/default")["configurationMode"] = "systemd"
    found = cross_check([*objects, Rendered(groups(a=TUNED))["MachineConfig/a"]])
    refused = {finding.object.kind for finding in found if finding.rule == "not-when-hosted"}
    assert refused == {"MachineConfig", "SriovOperatorConfig", "Subscription"}


@pytest.mark.extended
@given(spec_values())
def test_import_gives_the_same_files_back(values):
    values["openshift"]["topology"] = "hosted"
    for group in values["nodeGroups"].values():
        group.pop("state", None)
    try:
        first = render(spec := Cluster.model_validate(values))
    except SpecError:
        assume(False)
    best = best_matches(spec_head(spec.name, spec.openshift.version), first.objects)[0]
    second = render(Cluster.model_validate(best.spec))
    assert (digest(second.objects), second.side_files) == (digest(first.objects), first.side_files)
