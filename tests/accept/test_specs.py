import base64

import pytest

from gitops.kube import ignition
from tests.accept.repository import GONE, Repository, changed_lines
from tests.support.rendering import spec_text

SPEC, KUSTOMIZATION = "overlays/prod/cluster.yaml", "overlays/prod/kustomization.yaml"
AMD = """
nodeGroups:
  mi210:
    nodes: [gpu-0]
    gpu:
      model: MI210
      driver:
        version: '7.0.2'  # tested in March
"""
TWO_GROUPS = """
nodeGroups:
  a: {nodes: [a], gpu: {model: %s}}
  b: {nodes: [b], gpu: {model: %s}}
"""
NETWORK = """
networks:
  net: {type: macvlan, interface: eno1, range: 10.0.0.0/24, gateway: 10.0.0.1}
"""
HOST = """
nodeGroups:
  g:
    nodes: [a]
    host:
      kernelArguments: [quiet]
      files:
        /etc/a.conf: {content: "a=1"}
"""
RECONCILER = """
reconciler:
  image: example.com/gpu-gitops:1
  repo: https://example.com/fleet.git
  statusRepo: https://example.com/fleet.git
  poll: 30s
"""
TOLERATION = {"key": "gpu", "operator": "Equal", "value": "x", "effect": "NoSchedule"}
VERSION = {"spec.driver.version": "7.1"}
FILE = "spec.config.storage.files.0"


def rendered(tmp_path, body, **files):
    return Repository(tmp_path, {SPEC: spec_text(body, name="prod"), **files}).render()


def source(content):
    return ignition.encode_file("", content)["contents"]["source"]


def test_a_hot_fix_is_one_changed_line_and_is_shown_with_its_plan(tmp_path):
    repository = rendered(tmp_path, AMD)
    repository.hot_fix("DeviceConfig", VERSION)
    said = repository.refused(0, "--dry-run")
    assert "would accept 1 field of 1 object" in said
    assert "kubectl-edit at 2027-01-12T09:30:00Z" in said
    assert "prod: Reboot" in said
    assert repository.accept() == {
        SPEC: ["-version: '7.0.2'  # tested in March", "+version: '7.1'  # tested in March"]
    }


SAID_IN_THE_SPEC = {
    "a number": (
        *(AMD, "DeviceConfig", {"spec.driver.upgradePolicy.maxParallelUpgrades": 3}),
        ["+upgrade:", "+maxParallel: 3"],
    ),
    "a switch": (
        *(AMD, "DeviceConfig", {"spec.driver.upgradePolicy.rebootRequired": False}),
        ["+upgrade:", "+reboot: false"],
    ),
    "a block whose fields need each other": (
        AMD,
        "DeviceConfig",
        {"spec.driver.imageSign": {"keySecret": {"name": "k"}, "certSecret": {"name": "c"}}},
        ["+sign:", "+certSecret: c", "+keySecret: k"],
    ),
    "a label": (
        *(AMD, "DeviceConfig", {"metadata.labels.team": "ml"}),
        ["+objects:", "+DeviceConfig/mi210:", "+labels:", "+team: ml"],
    ),
    "a field of another name": (
        *(AMD, "Subscription/amd-gpu-operator", {"spec.source": "mirror"}),
        ["+operators:", "+amdGpu:", "+catalog: mirror"],
    ),
    "a verbatim block": (
        *(AMD, "Subscription/nfd", {"spec.config.nodeSelector": {"infra": ""}}),
        ["+operators:", "+nfd:", "+config:", "+nodeSelector:", '+infra: ""'],
    ),
    "a variable": (
        TWO_GROUPS % ("L4", "L4"),
        *("ClusterPolicy", {"spec.toolkit.env": [{"name": "A", "value": "1"}]}),
        ["+operators:", "+nvidiaGpu:", "+operands:", "+toolkit:", "+env:", '+A: "1"'],
    ),
    "a taint": (
        "operators: {nvidiaGpu: {driver: {}, tolerateTaints: [a]}}\n",
        *("ClusterPolicy", {"spec.daemonsets.tolerations": lambda t: [t[0], TOLERATION, t[1]]}),
        [
            "-operators: {nvidiaGpu: {driver: {}, tolerateTaints: [a]}}",
            '+operators: {nvidiaGpu: {driver: {}, tolerateTaints: [a, "gpu=x:NoSchedule"]}}',
        ],
    ),
    "a value in embedded JSON": (
        NETWORK,
        *("MacvlanNetwork", {"spec.ipam": lambda text: text.replace("0.0.1", "0.0.9")}),
        [
            "-net: {type: macvlan, interface: eno1, range: 10.0.0.0/24, gateway: 10.0.0.1}",
            "+net: {type: macvlan, interface: eno1, range: 10.0.0.0/24, gateway: 10.0.0.9}",
        ],
    ),
    "a kernel argument": (
        *(HOST, "MachineConfig", {"spec.kernelArguments": ["quiet", "iommu=pt"]}),
        ["-kernelArguments: [quiet]", "+kernelArguments: [quiet, iommu=pt]"],
    ),
    "a file's content": (
        *(HOST, "MachineConfig", {f"{FILE}.contents.source": source(b"a=2")}),
        ['-/etc/a.conf: {content: "a=1"}', '+/etc/a.conf: {content: "a=2"}'],
    ),
    "an option": (
        RECONCILER,
        "Deployment",
        {"spec.template.spec.containers.0.args": lambda a: [w.replace("30s", "1m") for w in a]},
        ["-poll: 30s", "+poll: 1m"],
    ),
}


@pytest.mark.parametrize("case", SAID_IN_THE_SPEC)
def test_what_the_spec_can_say_goes_there(tmp_path, case):
    body, name, edits, lines = SAID_IN_THE_SPEC[case]
    repository = rendered(tmp_path, body)
    repository.hot_fix(name, edits)
    assert repository.accept() == {SPEC: lines}


@pytest.mark.extended
def test_a_block_that_switches_something_on_is_stated_empty(tmp_path):
    body = """
nodeGroups:
  a: {selector: {role: a}, rdma: {driver: {}}}
  b: {selector: {role: b}, host: {kernelArguments: [quiet]}}
"""
    terms = "spec.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
    term = {"matchExpressions": [{"key": "role", "operator": "In", "values": ["b"]}]}
    repository = rendered(tmp_path, body)
    repository.hot_fix("NicClusterPolicy", {terms: lambda old: [*old, term]})
    assert repository.accept()[SPEC][-1].endswith("rdma: {driver: {}}}")


def test_a_deleted_field_is_unset_and_comes_back(tmp_path):
    repository = rendered(tmp_path, AMD)
    repository.hot_fix("DeviceConfig", {"spec.driver.useSourceImage": GONE})
    assert repository.accept()[SPEC][-2:] == ["+unset:", "+- spec.driver.useSourceImage"]
    repository.hot_fix("DeviceConfig", {"spec.driver.useSourceImage": False})
    repository.accept()
    said = spec_text(AMD + "        useSourceImage: false\n", name="prod")
    assert repository.files()[SPEC].decode() == said


def test_a_file_in_another_encoding_is_patched_since_other_bytes_would_reboot(tmp_path):
    repository = rendered(tmp_path, HOST)
    encoded = "data:;base64," + base64.b64encode(b"a=2").decode()
    repository.hot_fix("MachineConfig", {f"{FILE}.contents.source": encoded})
    assert SPEC not in repository.accept()
    (built,) = (obj for obj in repository.build() if obj["kind"] == "MachineConfig")
    assert built["spec"]["config"]["storage"]["files"][0]["contents"]["source"] == encoded


@pytest.mark.extended
def test_an_edit_that_would_change_more_is_only_suggested_and_the_patch_goes_again(tmp_path):
    repository = rendered(tmp_path, AMD)
    before = repository.files()
    repository.hot_fix("DeviceConfig", {"spec.driver.upgradePolicy.enable": False})
    patch = "overlays/prod/patches/deviceconfig-mi210.yaml"
    assert list(repository.accept()) == [KUSTOMIZATION, patch]
    assert "nodeGroups.mi210.gpu.driver.rollout would" in " ".join(
        repository.outcome.stdout.split()
    )

    repository.hot_fix("DeviceConfig", {"spec.driver.upgradePolicy.enable": True} | VERSION)
    repository.accept()
    assert list(changed_lines(before, repository.files())) == [SPEC]


def test_another_order_than_the_clusters_is_announced(tmp_path):
    body = "operators: {nvidiaGpu: {driver: {env: {B: b}}}}\n"
    repository = rendered(tmp_path, body)
    added = {"name": "A", "value": "a"}
    repository.hot_fix("ClusterPolicy", {"spec.driver.env": lambda env: [*env, added]})
    assert list(repository.accept()) == [SPEC]
    assert "The next sync rewrites it" in " ".join(repository.outcome.stdout.split())


@pytest.mark.parametrize(
    ("cards", "key", "name", "lines"),
    [
        (
            *(("L4", "L4"), "nvidiaGpu", "ClusterPolicy"),
            ["+operators:", "+nvidiaGpu:", "+driver:", "+version: 580.2.2"],
        ),
        (
            *(("MI210", "MI210"), "amdGpu", "DeviceConfig/b"),
            [
                "-b: {nodes: [b], gpu: {model: MI210}}",
                "+b: {nodes: [b], gpu: {model: MI210, driver: {version: 580.2.2}}}",
            ],
        ),
    ],
)
def test_a_fleets_default_is_overridden_in_the_clusters_own_spec(tmp_path, cards, key, name, lines):
    fleet = {"fleet.yaml": f"operators: {{{key}: {{driver: {{version: 580.1.1}}}}}}\n"}
    repository = rendered(tmp_path, "extends: ../../fleet.yaml" + TWO_GROUPS % cards, **fleet)
    repository.hot_fix(name, {"spec.driver.version": "580.2.2"})
    assert repository.accept() == {SPEC: lines}


@pytest.mark.extended
def test_each_group_gets_its_own_value(tmp_path):
    lines = "".join(f"  {name}: {{nodes: [{name}], gpu: {{model: MI210}}}}\n" for name in "abcd")
    repository = rendered(tmp_path, "nodeGroups:\n" + lines)
    for name, version in (("a", "7.1"), ("b", "7.2"), ("d", "7.1")):
        repository.hot_fix(f"DeviceConfig/{name}", {"spec.driver.version": version})
    (changed,) = repository.accept().values()
    assert [line[:3] + line[-7:-4] for line in changed if line[0] == "+"] == [
        *("+a:7.1", "+b:7.2", "+d:7.1")
    ]


def test_groups_that_share_a_driver_through_an_anchor_change_in_one_line(tmp_path):
    repository = Repository.of_example(tmp_path, "nvidia-rdma")
    repository.hot_fix("ClusterPolicy", {"spec.driver.version": "580.105.08"})
    (lines,) = repository.accept().values()
    assert lines == ["-version: 580.82.07", "+version: 580.105.08"]


def test_an_inherited_value_that_was_deleted_is_nulled(tmp_path):
    fleet = {"fleet.yaml": "operators: {nfd: {startingCSV: nfd.v1}}\n"}
    repository = rendered(tmp_path, "extends: ../../fleet.yaml\n", **fleet)
    repository.hot_fix("Subscription", {"spec.startingCSV": GONE})
    assert repository.accept() == {SPEC: ["+operators:", "+nfd:", "+startingCSV: null"]}


def test_a_spec_that_another_cluster_extends_is_left_alone(tmp_path):
    canary = {"overlays/canary/cluster.yaml": "extends: ../prod/cluster.yaml\nname: canary\n"}
    repository = rendered(tmp_path, AMD, **canary)
    repository.hot_fix("DeviceConfig", VERSION)
    assert SPEC not in repository.accept()


@pytest.mark.extended
def test_a_field_that_a_patch_sets_is_changed_there(tmp_path):
    repository = rendered(tmp_path, AMD)
    patch = "kind: DeviceConfig\nmetadata: {name: any}\nspec: {driver: {version: '6.4'}}\n"
    entry = "{path: p.yaml, target: {kind: DeviceConfig}}"
    listed = f"resources: [../../generated/prod]\npatches: [{entry}]\n"
    repository.write({KUSTOMIZATION: listed, "overlays/prod/p.yaml": patch})
    repository.hot_fix("DeviceConfig", VERSION)
    assert list(repository.accept()) == ["overlays/prod/p.yaml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_keeps_its_encoding_and_line_endings(tmp_path, encoding):
    saved = spec_text(AMD, name="prod").replace("\n", "\r\n")
    repository = Repository(tmp_path, {SPEC: saved.encode(encoding)}).render()
    repository.hot_fix("DeviceConfig", VERSION)
    assert repository.against_dump("accept").code == 0
    assert repository.files()[SPEC] == saved.replace("7.0.2", "7.1").encode(encoding)


def test_ignored_drift_stays_out(tmp_path):
    rule = "ignoreDrift: [{kind: DeviceConfig, path: spec.driver.version, reason: canary}]\n"
    repository = rendered(tmp_path, AMD + rule)
    repository.hot_fix("DeviceConfig", VERSION | {"spec.driver.useSourceImage": False})
    assert repository.accept() == {SPEC: ["+useSourceImage: false"]}


def test_edits_that_were_not_rendered_stop_it(tmp_path):
    repository = rendered(tmp_path, AMD)
    repository.hot_fix("DeviceConfig", VERSION)
    repository.write({SPEC: spec_text(AMD.replace("gpu-0", "gpu-1"), name="prod")})
    assert "generated/prod: is stale against its spec" in repository.refused(2)


def test_another_clusters_settings_are_not_taken_for_drift(tmp_path):
    staging = {"overlays/staging/cluster.yaml": spec_text(AMD.replace("0.2", "1"), name="staging")}
    repository = rendered(tmp_path, AMD, **staging)
    repository.live = repository.build("overlays/staging")
    assert "the cluster that was read is staging, and not prod" in repository.refused(2)


def test_a_patch_that_gives_a_cluster_scoped_object_a_namespace_is_added_to(tmp_path):
    patch = (
        "apiVersion: nvidia.com/v1\nkind: ClusterPolicy\n"
        "metadata: {name: gpu-cluster-policy, namespace: gpus}\nspec:\n  gfd:\n    image: a\n"
    )
    body = (
        TWO_GROUPS % ("L4", "L4") + "objects: {ClusterPolicy/gpu-cluster-policy: {namespace: gpus}}"
    )
    listed = "resources: [../../generated/prod]\npatches: [{path: own.yaml}]\n"
    own = "overlays/prod/own.yaml"
    repository = rendered(tmp_path, body, **{KUSTOMIZATION: listed, own: patch})
    repository.hot_fix("ClusterPolicy", {"spec.gfd.version": "b"})
    assert repository.accept() == {own: ["+version: b"]}
